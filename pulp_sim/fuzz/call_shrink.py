"""Finds the simplest way to call a kernel that still shows a fault."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from pulp_sim.cases.probe import Shows
from pulp_sim.findings.finding import Finding
from pulp_sim.fuzz.space import Space, moved
from pulp_sim.model.case import Case
from pulp_sim.model.variation import BOUNDARY, Variation, alignment_of
from pulp_sim.support.errors import Error


def with_same_shares(space: Space, case: Case) -> Iterator[Case]:
    """On the usual cores, with one size changed so that each core has as much of it as in this case."""
    usual, point = case.variation.usual_cores, space.point(case.params)
    plain = case.varied(case.variation._replace(usual_cores=0))
    for number, axis in enumerate(space.axes if usual and not case.earlier else ()):
        if not axis.param.is_size:
            continue
        share = -(-axis.values[point[number]] // case.cores)
        for other in range((share - 1) * usual + 1, share * usual + 1):
            if other in axis.values:
                with contextlib.suppress(Error):
                    params = space.params(moved(point, number, axis.values.index(other)))
                    yield replace(plain, params=params, inputs=None)


class CallShrinker:
    def __init__(self, finding: Finding, usual: Variation, shows: Shows) -> None:
        assert finding.case
        self.best, self._case, self._usual, self._shows = finding, finding.case, usual, shows

    def _try(self, **changes: object) -> bool:
        variation = self._case.variation._replace(**changes)  # type: ignore[arg-type]
        if variation == self._case.variation:
            return True
        if (found := self._shows(self._case.varied(variation))) and found.case:
            self.best, self._case = found, found.case
        return bool(found)

    def run(self) -> Finding:
        usual = self._usual
        if not self._try(**usual._asdict()):
            self._try(usual_cores=0)
            self._try(shared=None)
            for field in self._case.variation.fields:
                self._try(fields=tuple(each for each in self._case.variation.fields if each != field))
            for name in self._case.variation.in_l2:
                if name not in usual.in_l2:
                    self._try(in_l2=tuple(each for each in self._case.variation.in_l2 if each != name))
        self._align()
        return self.best

    def _align(self) -> None:
        """Packed tensors lie past a boundary by chance. If that is what it needs, the case has to say so."""
        before = self.best, self._case
        if not self.best.offsets or self._try(offsets=()):
            if before[1].variation.offsets is None:
                self.best, self._case = before
            else:
                self._try(offsets=self._usual.offsets)
            return
        if not self._try(offsets=self.best.offsets):
            return
        for name, offset in self.best.offsets:
            plainer = (0, *(BOUNDARY >> shift for shift in range(1, BOUNDARY.bit_length())))
            any(self._move(name, each) for each in plainer if not each or each >= alignment_of(offset))

    def _move(self, name: str, offset: int) -> bool:
        moved = dict(self._case.variation.offsets or ()) | {name: offset}
        return self._try(offsets=tuple(each for each in moved.items() if each[1]))
