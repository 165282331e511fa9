"""Undefined behaviour that no run-time check shows, but that compilers warn of."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pulp_sim.model.site import Frame
from pulp_sim.triage.edited import ENCODING
from pulp_sim.triage.evidence import Fault
from pulp_sim.triage.trials import Recipe, Workload

_WARNING = re.compile(r"^(.*?):(\d+):(\d+): warning: (.*) \[-W([\w-]+)\]", re.MULTILINE)


class _Warning(NamedTuple):
    unit: int
    function: str
    place: tuple[str, int]  # file and line
    column: int
    message: str


def _warnings(workload: Workload, plain: Recipe, *names: str) -> Iterator[_Warning]:
    trial = workload.trial(plain.plus(f"-W{names[0]}"))
    for unit, built in enumerate(trial.objects):
        for file, line, column, message, name in _WARNING.findall(built.diagnostics):
            if name in names and trial.program:
                place = file, int(line)
                yield _Warning(unit, trial.program.function_around(*place), place, int(column), message)


def unsequenced_changes(workload: Workload, plain: Recipe) -> tuple[Fault, ...]:
    return tuple(
        Fault(f"a warning of {plain.compiler}", warning.message, Frame(warning.function, *warning.place))
        for warning in _warnings(workload, plain, "sequence-point", "unsequenced")
    )


def _changes_result(workload: Workload, recipe: Recipe, warning: _Warning, statement: str) -> bool:
    """Whether inserting the statement at the warning changes the result. Headers are not edited."""
    source, (file, line) = Path(workload.units(recipe)[warning.unit].source), warning.place
    if not source.samefile(file):
        return False
    lines = source.read_bytes().splitlines(keepends=True)
    at = len(b"".join(lines[: line - 1])) + warning.column - 1
    text = b"".join(lines).decode(ENCODING)
    changed = workload.trial_with_text(recipe, warning.unit, text[:at] + statement + text[at:])
    return changed.result is not None and changed.ok != workload.trial(recipe).ok


def missing_returns(workload: Workload, plain: Recipe, suspect: Recipe) -> tuple[Fault, ...]:
    """A function may end without a value if nobody uses it. So supply one, and see if a result changes."""
    for warning in _warnings(workload, Recipe("clang", ("-O0",)), "return-type"):
        if workload.trial(plain).ok and not _changes_result(workload, plain, warning, "__builtin_trap();"):
            continue  # the end is never reached
        for recipe, statement in (plain, "return 0;"), (plain, "return 1;"), (suspect, "return 0;"):
            if _changes_result(workload, recipe, warning, statement):
                message = f"no value is returned, and `{statement}` changes the result of {recipe}"
                return (Fault("a warning of clang", message, Frame(warning.function, *warning.place)),)
    return ()
