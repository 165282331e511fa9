"""From a failing case to the smallest with the same finding."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import replace

from pulp_sim.fuzz.space import Point, Space
from pulp_sim.model.case import Params
from pulp_sim.model.finding import Finding, Kind, causes
from pulp_sim.support.errors import Error
from pulp_sim.testing.runner import CaseRunner

_SMALLEST_TRIED = 500
_INSTRUCTION_BUDGET = 300_000_000  # for one finding; counted, not timed, so that the result is repeatable


class Shrinker:
    def __init__(self, runner: CaseRunner, space: Space, finding: Finding) -> None:
        assert finding.case
        self._runner, self._space, self._case, self._signature = (
            runner,
            space,
            finding.case,
            finding.signature,
        )
        self._start = self._best = space.point(finding.case.params)
        self._seen: dict[Point, Finding | None] = {self._start: finding}
        self._spent = 0

    @property
    def best(self) -> Finding:
        found = self._seen[self._best]
        assert found
        return found if self._best == self._start else replace(found, shrunk_from=self._case.params)

    @property
    def failing(self) -> list[Params]:
        return [finding.case.params for finding in self._seen.values() if finding and finding.case]

    def _fails(self, point: Point) -> bool:
        if point not in self._seen:
            self._seen[point] = None
            with contextlib.suppress(Error):  # no such shape, or not one that these sources support
                if self._spent < _INSTRUCTION_BUDGET:
                    result = self._runner.run(replace(self._case, params=self._space.params(point)))
                    self._spent += result.instructions
                    self._seen[point] = next(
                        (f for f in causes(result.findings) if f.signature == self._signature), None
                    )
        if self._seen[point] and _size(point) < _size(self._best):
            self._best = point
        return self._seen[point] is not None

    def run(self) -> None:
        found = self._seen[self._start]
        # The simplest shapes first: that often ends the search, and it gets out of local minima.
        if any(
            map(
                self._fails,
                itertools.islice(
                    self._simplest(), 1 if found and found.kind is Kind.HANG else _SMALLEST_TRIED
                ),
            )
        ):
            return
        # Shapes hang together, as a kernel does with its padding, so some steps must be taken in pairs.
        while any(map(self._fails, _neighbours(self._best))):
            pass

    def _simplest(self) -> Iterator[Point]:
        free = [n for n, axis in enumerate(self._space.axes) if len(axis.values) > 1]
        for total in range(sum(self._start)):
            for raised in itertools.combinations_with_replacement(free, total):
                point = tuple(raised.count(n) for n in range(len(self._start)))
                if all(at < len(axis.values) for at, axis in zip(point, self._space.axes, strict=True)):
                    yield point


def _size(point: Point) -> tuple[int, Point]:
    """Smaller is fewer steps from the simplest shape. Among equals, the first parameters are the simpler."""
    return sum(point), point


def _neighbours(point: Point) -> Iterator[Point]:
    raised = [n for n, at in enumerate(point) if at]
    for count in (1, 2, 3):
        for lowered in itertools.combinations(raised, count):
            for lower in (lambda at: 0, lambda at: at // 2, lambda at: at - 1):
                yield tuple(lower(at) if n in lowered else at for n, at in enumerate(point))
