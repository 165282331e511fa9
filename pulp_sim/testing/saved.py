"""A case on disk, with all that is needed to run it again."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pulp_sim.build.sources import Build
from pulp_sim.model.case import DATA_MODES, Case
from pulp_sim.model.finding import Finding
from pulp_sim.model.target import Target
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.support import cache
from pulp_sim.support.documents import field_of, read_document, write_document
from pulp_sim.support.errors import Error, unknown
from pulp_sim.support.files import StrPath
from pulp_sim.support.text import short_path
from pulp_sim.testing.kernel import Kernel
from pulp_sim.testing.runner import CaseRunner

FORMAT = 1


def save_case(runner: CaseRunner, finding: Finding, folder: StrPath) -> Finding:
    """The finding, with the path of its case."""
    if finding.case is None or not runner.kernel.can_be_saved:
        return finding
    content = {
        "case": finding.case.to_json(),
        "build": runner.kernel.given_build.to_json(),
        "target": {name: value for name, value in vars(runner.target).items() if name != "cores"},
        "settings": runner.kernel.settings,
        "accumulates": runner.kernel.accumulates,
        "checks": runner.driver.observing.checks,
        "max_instructions": runner.max_instructions,
    }
    path = Path(folder, f"{finding.case.op}-{cache.key(content)[:8]}.json").absolute()
    about = {
        "folder": str(path.parent),
        "compiler": str(runner.kernel.build.compiler),
        "found": finding.message,
    }
    write_document(path, "case", FORMAT, content | about)
    return replace(finding, replay=short_path(path))


def load_case(
    path: StrPath, change: Callable[[Build], Build] = lambda build: build
) -> tuple[CaseRunner, Case]:
    document = read_document(path, "case", FORMAT)
    try:
        case, build = field_of(document, "case", dict), field_of(document, "build", dict)
        sources, flags = (_strings(build, name) for name in ("sources", "cflags"))
        if not all(map(os.path.exists, sources)):
            sources, flags = _moved(
                sources, flags, field_of(document, "folder", str), Path(path).absolute().parent
            )
        settings = field_of(document, "settings", dict)
        kernel = Kernel(
            field_of(case, "op", str),
            change(Build(sources, cc=field_of(build, "cc", str), cflags=flags)),
            settings={name: field_of(settings, name, int | float | str) for name in settings},
            accumulates=field_of(document, "accumulates", bool),
        )
        target = Target.from_fields(
            {**field_of(document, "target", dict), "cores": field_of(case, "cores", int)}
        )
        (step,) = kernel.op.step_names(field_of(case, "step", str))
        if (data := field_of(case, "data", str)) not in DATA_MODES:
            raise Error(unknown("data mode", data, DATA_MODES))
        params = kernel.op.parse(field_of(case, "params", dict))
        limit = field_of(document, "max_instructions", int | None)
        runner = CaseRunner(kernel, target, Observing(field_of(document, "checks", bool)), limit)
        return runner, Case(kernel.op.name, params, step, data, field_of(case, "seed", int), target.cores)
    except Error as error:
        raise Error(f"{path}: {error}") from None


def _strings(build: dict[str, Any], name: str) -> list[str]:
    items = field_of(build, name, list)
    if not all(isinstance(item, str) and "\0" not in item for item in items):
        raise Error(f"{name} must be a list of strings")
    return list(items)


def _moved(sources: list[str], flags: list[str], before: str, now: Path) -> tuple[list[str], list[str]]:
    """For a project that moved with its saved cases: the same paths, from the case's new place."""

    def follow(path: str) -> str:
        with contextlib.suppress(ValueError):
            if not Path(path).exists() and (found := now / os.path.relpath(path, before)).exists():
                return os.path.normpath(found)
        return path

    return list(map(follow, sources)), [f"-I{follow(f[2:])}" if f.startswith("-I") else f for f in flags]
