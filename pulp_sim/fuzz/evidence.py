"""What a campaign keeps of its cases, in bounded memory."""

from collections import Counter, defaultdict

from pulp_sim.fuzz.batch import Outcome
from pulp_sim.model.case import Case
from pulp_sim.model.faults import Signature
from pulp_sim.model.finding import Finding

_KEPT_OF_A_STEP = 1500  # enough for a pattern
_KEPT_OF_A_FINDING = 30  # beyond those


class Evidence:
    def __init__(self) -> None:
        self.sample: defaultdict[str, list[Outcome]] = defaultdict(list)  # the first cases of each step
        self.findings: list[Finding] = []  # of those, and of each later case that has a rare one
        self.uncounted: Counter[Signature] = Counter()  # how often the findings that were not kept occurred
        self.large: list[Case] = []
        self._seen: Counter[Signature] = Counter()

    @property
    def distinct(self) -> int:
        return len(self._seen)

    def add(self, outcome: Outcome) -> None:
        if sampled := len(self.sample[outcome.case.step]) < _KEPT_OF_A_STEP:
            self.sample[outcome.case.step].append(outcome)
            self.large += [outcome.case] * outcome.case.fills_memory
        for finding in outcome.findings:
            self._seen[finding.signature] += 1
            if sampled or self._seen[finding.signature] <= _KEPT_OF_A_FINDING:
                self.findings.append(finding)
            else:
                self.uncounted[finding.signature] += finding.count
