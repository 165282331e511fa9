"""The plain build of an app."""

import contextlib
import shlex
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from pulp_sim.build import flags
from pulp_sim.build.sources import Build
from pulp_sim.findings.failure_marks import FAILURE_MARKS
from pulp_sim.findings.plain_runs import PlainRuns
from pulp_sim.findings.result import Interrupted, Result
from pulp_sim.model.target import Target
from pulp_sim.sim.run.driver import Driver
from pulp_sim.source_checks.merging import merge
from pulp_sim.source_checks.runner import PlainRun, PlainRunner
from pulp_sim.support.text import short_path


def with_plain_run(
    run: Callable[[], Result],
    build: Build,
    driver: Driver,
    fail_on: str | None,
    budget: int | None,
) -> Result:
    """Run the user's build, which has `budget`, while another thread compiles and runs the plain one."""
    runner = PlainRunner(build, driver.target, driver.engine, flash=driver.flash)
    if not runner.build.has_sources:
        return replace(run(), plain=PlainRuns(gaps=tuple(runner.build.gaps)))

    def run_plain() -> PlainRun:
        with contextlib.closing(runner):  # in its own thread, which may outlast a second Ctrl-C
            return runner.app(fail_on)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run_plain)
        result = run()
        try:
            plain = running.result()
        except KeyboardInterrupt:
            raise Interrupted(result) from None
    faults = merge(result, plain, is_right=bool(plain.result and plain.result.finished and plain.result.ok))
    triage = (
        () if build.built_files or driver.flash else _triage_arguments(build, driver.target, fail_on, budget)
    )
    own = [replace(each, triage=triage) if each.is_right_when_plain else each for each in result.findings]
    result.findings = [*own, *faults]
    return result


def _triage_arguments(
    build: Build, target: Target, fail_on: str | None, budget: int | None
) -> tuple[str, ...]:
    """Those that differ from the defaults."""
    usual, macros_and_folders, options = Target(), list[str](), list[str]()
    for flag in flags.relocated(build.flags, short_path):
        (macros_and_folders if flag.startswith(("-D", "-I")) else options).append(flag)
    given = {
        "--cc": (build.cc, "clang"),
        "--cflags": (shlex.join(options), flags.DEFAULT),
        "--cores": (target.cores, usual.cores),
        "--l1": (target.l1, usual.l1),
        "--l2": (target.l2, usual.l2),
        "--fail-on": (fail_on or "", FAILURE_MARKS),
        "--max-instructions": (budget, None),
    }
    changed = [f"{option}={value}" for option, (value, default) in given.items() if value != default]
    return *map(short_path, build.sources), *macros_and_folders, *changed
