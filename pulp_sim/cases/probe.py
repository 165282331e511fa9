"""Runs the further cases that shrinking and patterns ask for. Each is run once, whoever asks."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

from pulp_sim.cases.runner import CaseRunner
from pulp_sim.findings.causes import causes, merged
from pulp_sim.findings.finding import Finding, with_symptoms
from pulp_sim.model.case import Case
from pulp_sim.support.errors import Error, Mistake

# For one fault. It is counted and not timed, so that the result is repeatable.
_INSTRUCTION_BUDGET = 300_000_000
_PLAIN_IS_SLOWER = 4  # for each instruction

# The finding, if the case shows a given fault.
Shows = Callable[[Case], Finding | None]


class Prober:
    def __init__(
        self, runner: CaseRunner, *, quick: bool = False, runs: float = math.inf, deadline: float = math.inf
    ) -> None:
        self.runner, self._quick, self._deadline = runner, quick, deadline
        self.results: dict[tuple[Case, bool], list[Finding] | None] = {}  # None if it cannot be run
        self._most_runs = runs
        self.renew_budget()

    def renew_budget(self) -> None:
        self._budget, self._runs = _INSTRUCTION_BUDGET, self._most_runs

    def run(self, case: Case) -> list[Finding] | None:
        key = case, case.binary_only
        if (
            key not in self.results
            and min(self._budget, self._runs) > 0
            and time.monotonic() < self._deadline
        ):
            self._runs -= 1
            try:
                result = self.runner.run(case, quick=self._quick)
            except Mistake:
                raise
            except Error:  # these sources do not support it, or its results are not finite
                self.results[key] = None
            else:
                self._budget -= result.instructions + _PLAIN_IS_SLOWER * (
                    result.plain.instructions if result.plain else 0
                )
                self.results[key] = causes(result.findings)
        return self.results.get(key)

    def _probe(self, case: Case, from_source: bool) -> list[Finding] | None:
        """Only a fault that comes from the source needs the plain build."""
        return self.run(replace(case, binary_only=bool(self.runner.plain) and not from_source))

    def can_run(self, case: Case, *, from_source: bool = False) -> bool:
        return self._probe(case, from_source) is not None

    def shows(self, is_the_fault: Callable[[Finding], bool], *, from_source: bool = False) -> Shows:
        return lambda case: next(filter(is_the_fault, self._probe(case, from_source) or ()), None)


def explained(runner: CaseRunner, finding: Finding) -> Finding:
    """With what the plain build makes of its case: that may show its cause, or get it right."""
    if not (finding.case and finding.case.binary_only):
        return finding
    finding = replace(finding, case=(case := replace(finding.case, binary_only=False)))
    may_have_a_cause = finding.is_outcome or finding.facts.ends_run
    for cause in causes(runner.run(case).findings) if may_have_a_cause else ():
        if any(each.identity == finding.identity for each in with_symptoms([cause])):
            if cause.from_source:
                return merged(cause, [finding])
            return replace(finding, is_right_when_plain=cause.is_right_when_plain)
    return finding
