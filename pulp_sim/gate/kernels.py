"""Records a kernel's findings as known, and tells new ones from them. docs/ci.md gives the rules."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pulp_sim.gate.known_file import Entry, Evidence, Known, entry_for, is_among, place_of, places_of
from pulp_sim.gate.tested import Tested
from pulp_sim.model.faults import distinct_faults, is_outcome, marks_of
from pulp_sim.model.finding import Finding, Kind
from pulp_sim.ops.conditions import condition_on
from pulp_sim.support import cache
from pulp_sim.support.errors import Error
from pulp_sim.testing.saved import case_from, case_json

_PASSED_BEFORE = "this case passed when the known findings were recorded"
_FAILS_OTHERWISE = "this case of a known finding now fails in another way"


def _effect(findings: Sequence[Finding]) -> str | None:
    every = (each for finding in findings for each in (finding, *finding.symptoms))
    return next((each.message for each in every if each.kind is Kind.WRONG_VALUE), None)


def of_step(findings: Sequence[Finding], step: str) -> list[Finding]:
    """Also those that are listed under another step's finding, since another seed may list them the other
    way."""
    found = []
    for finding in findings:
        own = [each for each in (finding, *finding.symptoms) if each.case and each.case.step == step]
        found += [replace(own[0], symptoms=tuple(own[1:]))] if own else []
    return found


def record(known: Known, tested: Tested, findings: Sequence[Finding]) -> None:
    """`findings` are those of this scope, and take the place of what the file had for it."""
    known.entries = [entry for entry in known.entries if entry.scope != tested.scope]
    known.evidence.pop(tested.scope, None)
    for finding in findings:
        assert finding.case
        again = tested.findings_of(finding.case) or []
        entry = entry_for(
            replace(finding, symptoms=(*finding.symptoms, *again, *(s for f in again for s in f.symptoms))),
            tested.scope,
        )
        is_condition = (finding.pattern or "").startswith("only when ")
        entry.pattern = (
            finding.pattern.removeprefix("only when ") if finding.pattern and is_condition else None
        )
        entry.case, entry.effect = case_json(finding.case), _effect(again)
        known.entries.append(entry)
    if findings:
        known.evidence[tested.scope] = Evidence(
            tested.code, tested.compiler, _search_of(tested, known), tested.passing()
        )


def _search_of(tested: Tested, known: Known) -> str:
    """With what it found, so that the old code is no excuse for an entry that has been deleted."""
    places = sorted(entry.places[0] for entry in known.entries if entry.scope == tested.scope)
    return cache.key(tested.search, *places)[:16]


class Sorting:
    """The findings of one scope, as `new` and `old`, and its entries that are `fixed`."""

    def __init__(self, known: Known, tested: Tested, findings: Sequence[Finding]) -> None:
        self._tested, self._entries = (
            tested,
            [entry for entry in known.entries if entry.scope == tested.scope],
        )
        self._places = [place for entry in self._entries for place in entry.places]
        self.new, self.old, self.fixed = list(findings), list[Finding](), list[Entry]()
        if not self._entries:
            return
        evidence = known.evidence.get(tested.scope) or Evidence("", "", "")
        self._has_same_code = bool(evidence.code) and evidence.code == tested.code
        self._has_same_compiler = evidence.compiler == tested.compiler
        self._has_same_search = evidence.search == _search_of(tested, known)
        replayed = {entry: self._replay(entry) for entry in self._entries}
        self._places += [place for entry, now in replayed.items() for place in self._edited(entry, now or ())]
        self.fixed = [
            entry
            for entry, now in replayed.items()
            if now is not None and self._is_fixed(entry, now, findings)
        ]
        self._entries = [entry for entry in self._entries if entry not in self.fixed]
        self.old = [finding for finding in findings if self._is_known(finding)]
        self.new = [finding for finding in findings if not self._is_known(finding)]
        if not (self._has_same_code and self._has_same_compiler):
            changed = [
                each for entry in self._entries for each in self._changes(entry, replayed[entry] or ())
            ]
            self._add_new([*self._regressions(evidence), *changed])

    def _replay(self, entry: Entry) -> list[Finding] | None:
        runner = self._tested.runner
        with contextlib.suppress(Error):
            return self._tested.findings_of(case_from(runner.kernel, entry.case or {}, runner.target.cores))
        return None

    def _edited(self, entry: Entry, now: Sequence[Finding]) -> list[str]:
        """The places of a finding whose own line has been edited, and which is still there on its case."""
        if any(is_among(entry.places[0], places_of(each)) for each in now):
            return []
        function = entry.places[0].partition(":")[0]
        same = (each for each in now if (each.kind, each.buffer) == (entry.kind, entry.buffer))
        return [
            place
            for each in same
            if place_of(each).partition(":")[0] == function
            for place in places_of(each)
        ]

    def _is_fixed(self, entry: Entry, now: Sequence[Finding], found: Sequence[Finding]) -> bool:
        """Its case has to pass, or to fail only in the ways of other entries."""
        if self._has_same_code:
            return False
        own = entry.places[0]
        if own.startswith("the values of"):
            return not now
        return not self._edited(entry, now) and not any(
            is_among(own, places_of(each)) for each in (*now, *found)
        )

    def _is_known(self, finding: Finding) -> bool:
        if not self._entries:
            return False
        if self._has_same_code and self._has_same_search and self._has_same_compiler:
            return True  # another seed has only shown another side of the old code
        if not is_outcome(finding):
            function = place_of(finding).partition(":")[0]
            # Another compiler may give the same access to a neighbouring line.
            is_near = self._has_same_code and not self._has_same_compiler
            return is_among(place_of(finding), self._places) or (
                is_near and any(place.partition(":")[0] == function for place in self._places)
            )
        return any(
            is_among(place_of(finding), entry.places) and self._fits(entry, finding)
            for entry in self._entries
        )

    def _fits(self, entry: Entry, finding: Finding) -> bool:
        assert finding.case
        if not entry.pattern or (self._has_same_code and self._has_same_search):
            return True  # the cases that passed before still tell a new fault from it
        with contextlib.suppress(Error):
            return condition_on(self._tested.runner.kernel.op, entry.pattern)(
                finding.case.params, finding.case.step
            )
        return False

    def _regressions(self, evidence: Evidence) -> Iterator[Finding]:
        """A new fault that looks like an old one still fails cases that the old one let pass."""
        for params, data, seed in evidence.passing:
            found = (case := self._tested.case(params, data, seed)) and self._tested.findings_of(case)
            for finding in found or ():
                # With the same source, an old stray access can show on other cases under another compiler.
                if not self._has_same_code or is_outcome(finding) or not self._is_known(finding):
                    yield replace(finding, notes=(*finding.notes, _PASSED_BEFORE))
                if finding.kind is Kind.HANG:
                    return

    def _changes(self, entry: Entry, now: Sequence[Finding]) -> Iterator[Finding]:
        """A new fault that shows only where an old one does still changes what that case does."""
        if self._has_same_code or not self._has_same_compiler:
            return
        every = [each for finding in now for each in (finding, *finding.symptoms)]
        strays = [
            each for each in every if not is_outcome(each) and not is_among(place_of(each), self._places)
        ]
        # Only sums of exact data are the same in any order, and only if no stray access has fed them.
        is_steady = (
            entry.kind == Kind.WRONG_VALUE
            and (entry.case or {}).get("data") == "exact"
            and "within" not in (entry.effect or "")
        )
        differs = _effect(now) not in (None, entry.effect) and (is_steady or entry.effect is None)
        for finding in (
            strays[:1] or [each for each in every if differs and each.kind is Kind.WRONG_VALUE][:1]
        ):
            yield replace(finding, symptoms=(), notes=(*finding.notes, _FAILS_OTHERWISE))

    def _add_new(self, others: Sequence[Finding]) -> None:
        """Those that the run has not already found and shrunk. One cause of them is enough beside wrong
        values."""
        for finding in sorted(distinct_faults(others), key=is_outcome):
            seen = {mark for new in self.new for each in (new, *new.symptoms) for mark in marks_of(each)}
            if seen.isdisjoint(marks_of(finding)) and not (is_outcome(finding) and self.new):
                self.new.append(finding)
