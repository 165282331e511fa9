"""Finds the smallest case that shows the same fault as a given one."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

from pulp_sim.cases.probe import Shows
from pulp_sim.cases.shrinking import depends_on_values
from pulp_sim.findings.finding import Finding
from pulp_sim.fuzz.space import Point, Space, moved
from pulp_sim.model.case import Case, Params
from pulp_sim.support.errors import Error

_COUNTED_UP = 4  # so many of an axis's lowest values are tried in turn, since a fault may need a remainder
_MOST_MIRRORED = 4  # axes
_DRAWS_OF_DATA = 4  # for each shape, if the fault needs certain values
SEED_STEP = 6  # keeps the sign of the data and the place of its outlier


def size_of(point: Point) -> tuple[int, Point]:
    """Smaller is fewer steps from the simplest shape. Of two mirror images, the tall one is preferred."""
    return sum(point), tuple(-at for at in point)


def smallest_point(start: Point, lengths: Point, fails: Callable[[Point], bool], spare_runs: int) -> Point:
    """A point that fails, and none of whose neighbours below does. `lengths` are those of the axes.

    That can be a local minimum, so the `spare_runs` simplest points are tried as well.
    """
    best = start

    def improves(point: Point) -> bool:
        nonlocal best
        if found := size_of(point) < size_of(best) and fails(point):
            best = point
        return found

    def lower(axis: int) -> bool:
        def at(position: int) -> bool:
            return improves(moved(best, axis, position))

        before = best[axis]
        if not any(map(at, range(min(before, _COUNTED_UP)))):
            step = 1 << before.bit_length()
            while step := step // 2:  # steps of powers of two keep the remainders that tiles leave
                if best[axis] - step >= _COUNTED_UP:
                    at(best[axis] - step)
        return best[axis] < before

    improves((0,) * len(start))
    while any([lower(axis) for axis in reversed(range(len(start)))]) or any(map(improves, _neighbours(best))):  # noqa: C419
        pass
    any(map(improves, itertools.islice(_simplest(lengths, sum(best)), spare_runs)))
    any(map(improves, itertools.islice(_mirrored(best, lengths), spare_runs)))
    return best


def _neighbours(point: Point) -> Iterator[Point]:
    """Sizes depend on each other, as a filter does on its padding, so some must go down together."""
    raised = [n for n, at in enumerate(point) if at]
    for count in (2, 3, len(raised)):
        for lowered in itertools.combinations(raised, count):
            for lower in (lambda at: 0, lambda at: at // 2, lambda at: at - 1):
                yield tuple(lower(at) if n in lowered else at for n, at in enumerate(point))


def _mirrored(point: Point, lengths: Point) -> Iterator[Point]:
    """The same numbers on earlier axes: a height is one axis before its width, and top two before left."""
    raised = [n for n, at in enumerate(point) if at]
    for moves in itertools.product((2, 1, 0), repeat=len(raised)) if len(raised) <= _MOST_MIRRORED else ():
        moved = {n - move: point[n] for n, move in zip(raised, moves, strict=True)}
        if len(moved) == len(raised) and all(n >= 0 and at < lengths[n] for n, at in moved.items()):
            yield tuple(moved.get(n, 0) for n in range(len(point)))


def _simplest(lengths: Point, below: int) -> Iterator[Point]:
    free = [n for n, length in enumerate(lengths) if length > 1]
    for total in range(below):
        for raised in itertools.combinations_with_replacement(free, total):
            point = tuple(raised.count(n) for n in range(len(lengths)))
            if all(at < length for at, length in zip(point, lengths, strict=True)):
                yield point


class Shrinker:
    """Shrinks the calls and the shapes of a case. Its values are left to cases/shrinking.py."""

    def __init__(self, space: Space, finding: Finding, shows: Shows) -> None:
        assert finding.case
        self._space, self._shows, self.best, self._case = space, shows, finding, finding.case
        self.failing: list[Params] = []  # the shapes that were tried and showed the fault
        self.needs_values = depends_on_values(space.op, self._case, shows)

    def _try(self, case: Case) -> bool:
        if (found := self._shows(case)) and found.case:
            self.best, self._case = found, found.case
            self.failing.append(found.case.params)
        return bool(found)

    def run(self, spare_runs: int) -> None:
        if not self.needs_values:  # on the same data for every fault, so that they share their runs
            plain = replace(self._case, data="exact", inputs=None, fills_memory=False)
            any(map(self._try, [plain if plain.earlier else replace(plain, seed=self._space.seed), plain]))
        for number in reversed(range(len(self._case.earlier))):
            calls = self._case.earlier
            self._try(replace(self._case, earlier=calls[:number] + calls[number + 1 :], repetition=None))
        # From the last call to the first and back, since one call's shape may be limited by another's.
        positions = range(len(self._case.earlier) + 1)
        for position in *reversed(positions), *positions[1:]:
            if position <= len(self._case.earlier):
                self._shrink_shape(position, 0 if self.needs_values else spare_runs)

    def _shrink_shape(self, position: int, spare_runs: int) -> None:
        """The shape of one call, and with it that of each other call that has the same."""
        case, space = self._case, self._space
        old = (*case.earlier, case)[position].params

        def fails(point: Point) -> bool:
            try:
                params = space.params(point)
            except Error:  # the values do not go together
                return False
            *earlier, last = (
                replace(c, params=params, inputs=None) if c.params == old else c
                for c in (*case.earlier, case)
            )
            seeds = range(
                last.seed, last.seed + SEED_STEP * (_DRAWS_OF_DATA if self.needs_values else 1), SEED_STEP
            )
            return any(self._try(replace(last, seed=seed, earlier=tuple(earlier))) for seed in seeds)

        smallest_point(space.point(old), tuple(len(axis.values) for axis in space.axes), fails, spare_runs)
