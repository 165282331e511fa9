"""The public Cluster: it runs an app, or calls a function, on the emulated cores."""

import math
import threading
from dataclasses import replace
from typing import Any, Self

from pulp_sim.build.sources import Build, Paths
from pulp_sim.model.arguments import Call
from pulp_sim.model.engine import choose_engine
from pulp_sim.model.faults import causes
from pulp_sim.model.result import Result
from pulp_sim.model.target import MAIN_SYMBOL, Target
from pulp_sim.sim.driver import MAX_INSTRUCTIONS, Driver, Programs
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.support.validate import LARGEST, instance, whole_number


def target_with(target: Target | None, cores: int | None) -> Target:
    target = Target() if target is None else instance("target", target, Target, "a Target")
    return target if cores is None else replace(target, cores=cores)


def build_with(build: Build | Paths, isa: str | None) -> Build:
    if not isinstance(build, Build):
        return Build(build, isa=isa)
    return build if isa is None else Build(build.sources, cc=build.cc, cflags=build.flags, isa=isa)


class Cluster:
    """An emulated PULP cluster that runs the given sources. Each call starts from a fresh program."""

    def __init__(
        self,
        build: Build | Paths,
        *,
        cores: int | None = None,
        target: Target | None = None,
        checks: bool = True,
        timing: bool = False,
        max_instructions: int = MAX_INSTRUCTIONS,
        engine: str = "auto",
        isa: str | None = None,
    ) -> None:
        budget = (
            LARGEST if max_instructions == math.inf else whole_number("max_instructions", max_instructions)
        )
        self.target = target_with(target, cores)
        self.build = build_with(build, isa)
        self._programs = Programs(self.build, self.target.cores)
        self._driver = Driver(self.target, Observing(checks, timing), choose_engine(engine))
        self._budget = budget
        self._in_use = threading.RLock()  # one emulator serves every call, so threads take turns

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_in_use"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _in_use=threading.RLock())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the emulator's memory now. The cluster can still be used."""
        with self._in_use:
            self._driver.close()

    def call(self, function: str, /, *args: Any, team: bool = False, raises: bool = True) -> Result:
        """Run a function on the master core, or with `team` on every core.

        A finding raises Failure, unless `raises` is false.
        """
        __tracebackhide__ = True
        with self._in_use:
            invocation = self._driver.prepare(self._programs, Call(function, *args, team=team), {})
            result = self._driver.perform(invocation, self._budget)
        return _concluded(result, raises)

    def run(self, *, fail_on: str | None = None, raises: bool = True) -> Result:
        """Run main() as a PMSIS app. A printed line that matches `fail_on` is a finding."""
        __tracebackhide__ = True
        with self._in_use:
            result = self._driver.run_app(self._programs[MAIN_SYMBOL,], self._budget, fail_on)
        return _concluded(result, raises)


def _concluded(result: Result, raises: bool) -> Result:
    __tracebackhide__ = True
    result.findings = causes(result.findings)
    if raises:
        result.assert_ok()
    return result
