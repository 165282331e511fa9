"""The gate on one scope: it finds what each case did before, and sorts the findings by that."""

from collections.abc import Sequence

from pulp_sim.findings.anchors import Sources
from pulp_sim.findings.causes import Examples
from pulp_sim.findings.finding import Finding
from pulp_sim.findings.summary import Summary
from pulp_sim.gate.comparison import EVERYWHERE, Comparison, Conduct, Fate, conduct_of
from pulp_sim.gate.known_file import Entry, Record, Scope, key_of

_MOST_CASES = 2000  # in a record; beyond that it takes only those that show a further fault


class Ledger:
    """With `saves`, it compares with nothing, and what it finds becomes the new record."""

    def __init__(self, scope: Scope, record: Record, sources: Sources, compiler: str, saves: bool) -> None:
        self.scope, self.record, self._sources = scope, record, sources
        self._listed = {} if saves else record.listed
        self._deleted = (
            {} if saves else {f: EVERYWHERE for c in record.cases.values() for f in c.keys() - self._listed}
        )
        self._comparison = Comparison(sources, lines_may_differ=record.compiler not in ("", compiler))
        self._earlier, self._earlier_sources = Examples(), Sources()
        self.saved = Record(compiler=compiler) if saves else None
        self.passes: dict[str, bool] = {}  # for each recorded case that has run
        self._room = _MOST_CASES - len(record.cases)

    def add(self, keys: Sequence[str], findings: list[Finding], size: int, *, is_unchanged: bool) -> None:
        """A case, under each key that it may be recorded by. `is_unchanged` is about the code and search."""
        recorded = [key for key in keys if key in self.record.cases]
        self.passes |= dict.fromkeys(recorded, not findings)
        conduct = conduct_of(findings, self._sources)
        if self.saved:
            if (
                recorded
                or self._room > 0
                or any(each.identity not in self._comparison.new for each in findings)
            ):
                self.saved.cases |= dict.fromkeys(keys, conduct)
                self._room -= not recorded
            self._comparison.add({}, findings, size, ran_before=False)
        elif recorded:
            before = {f: bits for f, bits in self.record.cases[recorded[0]].items() if f in self._listed}
            self._comparison.add(before, findings, size, ran_before=True)
        else:
            allowed: Conduct = dict.fromkeys(self._listed, EVERYWHERE)
            if is_unchanged:  # the old code would have done just the same on this case
                old = self._comparison.worse(self._deleted, findings)[0]
                allowed = {**allowed, **conduct_of(old, self._sources)}
            self._comparison.add(allowed, findings, size, ran_before=False)

    def add_pair(self, earlier: list[Finding] | None, findings: list[Finding], size: int) -> None:
        """A case on two revisions. `earlier` is None if the earlier one cannot run it."""
        self._earlier.add(earlier or [], size)
        before = conduct_of(earlier or [], self._earlier_sources)
        self._comparison.add(before, findings, size, ran_before=earlier is not None)

    def sorted(self, reported: Sequence[Finding], *, is_complete: bool) -> Summary:
        """`reported` are the search's own findings, which are shrunk. Their cases have been added."""
        new, known = self._comparison.new, self._comparison.known
        if self.saved:
            entries = new.covering(reported)
            self.saved.entries = [Entry.of(each, self.scope, self._sources) for each in entries]
            return Summary(known=entries, records={self.scope: self.saved})
        found = Summary(
            new.covering([each for each in reported if each.identity not in known]),
            known=known.covering([each for each in reported if each.identity in known]),
        )
        earlier = [Entry.of(each, self.scope, self._earlier_sources) for each in self._earlier.covering([])]
        for entry in [*self.record.entries, *earlier] if is_complete else ():
            if (fate := self._fate_of(entry)) is not Fate.UNCHANGED:
                (found.fixed if fate is Fate.GONE else found.changed).append(entry.about)
        if self._comparison.changes:
            found.changes.append((self.scope.to_json(), self._comparison.changes))
        return found

    def _fate_of(self, entry: Entry) -> Fate:
        head = entry.faults[0]
        # Two faults that only show as wrong values of one output are told apart by their own cases.
        is_shared = sum(other.faults[0] == head for other in self.record.entries) > 1
        if is_shared and self.passes.get(key_of(entry.about.get("case", {}))):
            return Fate.GONE
        return self._comparison.fates.get(head, Fate.UNCHANGED)
