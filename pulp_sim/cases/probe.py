"""Runs the further cases that shrinking and patterns ask for. Each is run once, whoever asks."""

import math
import time
from collections.abc import Callable

from pulp_sim.cases.runner import CaseRunner
from pulp_sim.findings.causes import causes
from pulp_sim.findings.finding import Finding
from pulp_sim.model.case import Case
from pulp_sim.support.errors import Error, Mistake

# For one fault. It is counted and not timed, so that the result is repeatable.
_INSTRUCTION_BUDGET = 300_000_000

# The finding, if the case shows a given fault.
Shows = Callable[[Case], Finding | None]


class Prober:
    def __init__(
        self, runner: CaseRunner, *, quick: bool = False, runs: float = math.inf, deadline: float = math.inf
    ) -> None:
        self.runner, self._quick, self._deadline = runner, quick, deadline
        self.results: dict[Case, list[Finding] | None] = {}  # None if the case cannot be run
        self._most_runs = runs
        self.renew_budget()

    def renew_budget(self) -> None:
        self._budget, self._runs = _INSTRUCTION_BUDGET, self._most_runs

    def run(self, case: Case) -> list[Finding] | None:
        if (
            case not in self.results
            and min(self._budget, self._runs) > 0
            and time.monotonic() < self._deadline
        ):
            self._runs -= 1
            try:
                result = self.runner.run(case, quick=self._quick)
            except Mistake:
                raise
            except Error:  # these sources do not support it, or its results are not finite
                self.results[case] = None
            else:
                self._budget -= result.instructions
                self.results[case] = causes(result.findings)
        return self.results.get(case)

    def shows(self, is_the_fault: Callable[[Finding], bool]) -> Shows:
        return lambda case: next(filter(is_the_fault, self.run(case) or ()), None)
