"""What a campaign keeps of its cases, in bounded memory."""

from collections import Counter, defaultdict

from pulp_sim.findings.finding import Finding
from pulp_sim.findings.identity import Identity
from pulp_sim.fuzz.batch import Outcome
from pulp_sim.model.case import Case

_KEPT_OF_A_STEP = 1500  # enough for a pattern
_KEPT_OF_A_FINDING = 30  # beyond those


class Evidence:
    def __init__(self) -> None:
        self.sample: defaultdict[str, list[Outcome]] = defaultdict(list)  # the first cases of each step
        self.findings: list[Finding] = []  # of those, and of each later case that has a rare one
        self.uncounted: Counter[Identity] = Counter()  # how often the findings that were not kept occurred
        self.large: list[Case] = []
        self._seen: Counter[Identity] = Counter()

    @property
    def distinct(self) -> int:
        return len(self._seen)

    def add(self, outcome: Outcome) -> None:
        if sampled := len(self.sample[outcome.case.step]) < _KEPT_OF_A_STEP:
            self.sample[outcome.case.step].append(outcome)
            self.large += [outcome.case] * outcome.case.fills_memory
        for finding in outcome.findings:
            self._seen[finding.identity] += 1
            if sampled or self._seen[finding.identity] <= _KEPT_OF_A_FINDING:
                self.findings.append(finding)
            else:
                self.uncounted[finding.identity] += finding.count
