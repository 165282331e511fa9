"""Compares what each case did before with what it does now. It runs nothing and reads no file."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import Flag, auto

from pulp_sim.findings.anchors import Fault, Sources, predecessors
from pulp_sim.findings.causes import Examples
from pulp_sim.findings.finding import Before, Finding
from pulp_sim.findings.summary import Change

# What one case did: each of its faults, with a bit for each element or printed line that is wrong.
Conduct = Mapping[Fault, int]
EVERYWHERE = -1


class Fate(Flag):
    """Of an earlier fault on one case. Its fate over many cases is the union."""

    GONE = auto()
    ALTERED = auto()  # its like is now on another line, or the run ends before it
    UNCHANGED = auto()


def conduct_of(findings: Sequence[Finding], sources: Sources) -> Conduct:
    return {sources.fault_of(each.identity): each.extent() for each in findings}


class Comparison:
    """Totals over the cases of one step of one kernel, or over the one run of an app."""

    def __init__(self, sources: Sources, *, lines_may_differ: bool = False) -> None:
        self._sources, self._lines_may_differ = sources, lines_may_differ
        self.new, self.known = Examples(), Examples()
        self.changes: Counter[Change] = Counter()
        self.fates: dict[Fault, Fate] = {}

    def worse(self, before: Conduct, findings: Sequence[Finding]) -> tuple[list[Finding], set[Fault]]:
        """The findings that `before` does not cover, and those of its faults that still occur."""
        faults = [self._sources.fault_of(each.identity) for each in findings]
        earlier = predecessors(tuple(before), tuple(faults), self._lines_may_differ)
        worse = [
            finding
            for finding, fault in zip(findings, faults, strict=True)
            if fault not in earlier or finding.extent(beyond_doubt=True) & ~before[earlier[fault]]
        ]
        return worse, set(earlier.values())

    def add(self, before: Conduct, findings: Sequence[Finding], size: int, *, ran_before: bool) -> None:
        """For a case that did not run before, `before` is what it is allowed to do."""
        worse, remaining = self.worse(before, findings)
        new = {each.identity for each in worse}
        self.known.add([each for each in findings if each.identity not in new], size)
        history = (Before.FAILED_OTHERWISE if before else Before.PASSED) if ran_before else None
        self.new.add([replace(each, before=history) for each in worse], size)
        sorts = {(each.kind, each.buffer) for each in worse}
        is_cut_short = any(each.facts.ends_run for each in worse)
        for fault in before if ran_before else remaining:
            fate = Fate.ALTERED if is_cut_short or (fault.kind, fault.buffer) in sorts else Fate.GONE
            fate = Fate.UNCHANGED if fault in remaining else fate
            self.fates[fault] = self.fates.get(fault, fate) | fate
        if not ran_before:
            return
        if before and findings:
            self.changes[Change.FAILS_DIFFERENTLY if worse else Change.STILL_FAILS] += 1
        elif before or findings:
            self.changes[Change.FAIL_TO_PASS if before else Change.PASS_TO_FAIL] += 1
