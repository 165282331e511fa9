"""One scope as it is today: its kernel, the cases that it passes, and digests of its code and its search."""

import contextlib
import functools
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from pulp_sim.build import flags
from pulp_sim.fuzz.campaign import space_of
from pulp_sim.gate.known_file import Scope
from pulp_sim.model.case import Case, Params
from pulp_sim.model.finding import Finding
from pulp_sim.support import cache
from pulp_sim.support.errors import Error
from pulp_sim.testing.kernel import Kernel
from pulp_sim.testing.probe import Prober
from pulp_sim.testing.runner import CaseRunner
from pulp_sim.testing.signature import example_call

_PASSING_KEPT, _CASES_TRIED, _CANDIDATES = 300, 1200, 20
_MOST_WORK = 8000  # of a kept case, so that they all run again in about a second
_KINDS = ("exact", "exact", "exact", "real", "normal", "exact", "ties", "zeros", "outlier")


@dataclass(eq=False)
class Tested:
    runner: CaseRunner
    step: str
    given: Mapping[str, Any]
    how: object  # the verb and its limits
    variant: str = ""

    @property
    def scope(self) -> Scope:
        entry = "" if self._names_the_usual else self.runner.kernel.label or ""
        return Scope(self.runner.kernel.op.name, self.step, entry, self.variant)

    @functools.cached_property
    def _names_the_usual(self) -> bool:
        """As an audit does. Its scope is then that of a run which names no function."""
        kernel = self.runner.kernel
        return bool(kernel.entry and kernel.op.sources) and self._is_usual_for(kernel.op.parse({}))

    def _is_usual_for(self, params: Params) -> bool:
        kernel = self.runner.kernel
        return example_call(Kernel(kernel.op), self.step, params).function == kernel.entry

    @property
    def compiler(self) -> str:
        return f"{self.runner.kernel.build.compiler} {self.runner.kernel.build.options}"

    @property
    def search(self) -> str:
        kernel = self.runner.kernel
        facts = kernel.ranges, self.given, kernel.settings, vars(self.runner.target)
        plain = (
            self.how,
            kernel.accumulates,
            kernel.tolerance,
            len(kernel.exclusions),
            self.runner.driver.observing.checks,
        )
        return cache.key(*(sorted(map(str, each.items())) for each in facts), *plain)[:16]

    @functools.cached_property
    def _cases(self) -> list[Case]:
        """The same for every seed, so that a new recording differs only where the code has changed."""
        space = space_of(self.runner, self.given, self.step, 0, _KINDS)
        cases: list[Case] = []
        for number in range(_CASES_TRIED):
            small = (
                c
                for c in itertools.islice(space.cases(number), _CANDIDATES)
                if space.op.work(c.params) <= _MOST_WORK
            )
            cases += itertools.islice(small, 1)
        return cases

    @functools.cached_property
    def code(self) -> str:
        """Of the machine code that the step can reach, from the bundled compiler and the usual flags."""
        kernel = self.runner.kernel
        build = (
            kernel.given_build
            if kernel.build.elf
            else kernel.given_build.with_options("clang", flags.split(flags.DEFAULT))
        )
        usual = CaseRunner(kernel.rebuilt(build), self.runner.target, self.runner.driver.observing)
        space, programs = space_of(self.runner, self.given, self.step, 0), {}
        for case in (next(space.cases(number)) for number in range(100)):
            with contextlib.suppress(Error):
                call = usual.call_for(case)
                programs[call.function] = usual.program_for(case, call).image
        parts = [(image.code, [each.content for each in image.data]) for _, image in sorted(programs.items())]
        return cache.key(*parts)[:16] if parts else ""

    @functools.cached_property
    def _prober(self) -> Prober:
        return Prober(self.runner)

    def findings_of(self, case: Case) -> list[Finding] | None:
        """None if it cannot be run."""
        if self._names_the_usual and not self._is_usual_for(case.params):
            return None  # such a run has recorded it for another function, as of another type
        self._prober.renew_budget()
        return self._prober.run(case)

    def passing(self) -> list[Any]:
        op, found = self.runner.kernel.op, list[Case]()
        for case in self._cases:
            if (findings := self.findings_of(case)) == []:
                found.append(case)
            if len(found) == _PASSING_KEPT or any(each.kind == "hang" for each in findings or ()):
                break
        found.sort(key=lambda case: op.work(case.params))
        return [[case.params.to_json(), case.data, case.seed] for case in found]

    def case(self, params: Mapping[str, Any], data: str, seed: int) -> Case | None:
        kernel = self.runner.kernel
        try:
            case = Case(
                kernel.op.name, kernel.op.parse(params), self.step, data, seed, self.runner.target.cores
            )
        except Error:
            return None
        return replace(case, entry=kernel.label)
