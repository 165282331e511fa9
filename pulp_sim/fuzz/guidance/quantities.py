"""The numbers that a kernel may compute from its shape, and shapes on which one has a given value."""

import bisect
import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pulp_sim.fuzz.space import Point, Space, moved
from pulp_sim.model.case import Params
from pulp_sim.support.errors import Error

_REMEMBERED_SHAPES = 4096

_Ranks = tuple[tuple[str, int], ...]  # of the tensors, by name


@dataclass(frozen=True, eq=False)  # there is one of each, so that it is quick to look up
class Quantity:
    """A sum or a product of axes of the space, or else of the lengths of a tensor."""

    combine: Callable[[Sequence[int]], int]
    parts: tuple[int, ...]
    tensor: str | None = None

    def of(self, numbers: Sequence[int]) -> int:
        return self.combine([numbers[part] for part in self.parts])


class Quantities:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._axes = [
            number
            for number, axis in enumerate(space.axes)
            if isinstance(axis.values, range) and len(axis.values) > 1 and not axis.param.choices
        ]
        self._quantities: dict[object, Quantity] = {}
        self._by_ranks: dict[_Ranks, list[Quantity]] = {}
        self._tensors: dict[Point, dict[str, tuple[int, ...]]] = {}  # no lru_cache, which cannot be pickled

    def values_on(self, params: Params) -> dict[Quantity, int]:
        """The simplest come first."""
        flat, shapes = self._space.flat(params), self._space.op.tensors(params)
        ranks = tuple((name, len(shape)) for name, shape in shapes.items())
        every = self._by_ranks.get(ranks) or self._by_ranks.setdefault(ranks, list(self._all(ranks)))
        return {each: each.of(shapes[each.tensor] if each.tensor else flat) for each in every}

    def _all(self, ranks: _Ranks) -> Iterator[Quantity]:
        def quantity(*fields: Any) -> Quantity:
            return self._quantities.setdefault(fields, Quantity(*fields))

        yield from (quantity(math.prod, (axis,)) for axis in self._axes)
        for _, parts in itertools.groupby(self._axes, lambda axis: self._space.axes[axis].param.name):
            yield from [quantity(sum, whole)] if len(whole := tuple(parts)) > 1 else []
        for name, rank in ranks:
            spans = itertools.combinations(range(rank + 1), 2)
            yield from (quantity(math.prod, tuple(range(*span)), name) for span in spans)
        for combine, count in (math.prod, 2), (sum, 2), (math.prod, 3):
            yield from (quantity(combine, parts) for parts in itertools.combinations(self._axes, count))

    def _tensors_at(self, point: Point) -> dict[str, tuple[int, ...]]:
        if point not in self._tensors:
            if len(self._tensors) == _REMEMBERED_SHAPES:
                self._tensors.clear()
            self._tensors[point] = {}
            with contextlib.suppress(Error):
                self._tensors[point] = self._space.op.tensors(self._space.params(point))
        return self._tensors[point]

    def _at(self, quantity: Quantity, point: Point) -> float:
        """Infinite where there is no such shape."""
        try:
            if quantity.tensor:
                return quantity.of(self._tensors_at(point)[quantity.tensor])
            return quantity.of([axis.values[at] for axis, at in zip(self._space.axes, point, strict=True)])
        except LookupError:
            return math.inf

    def points_with(self, quantity: Quantity, wanted: int, start: Point, *, exactly: bool) -> Iterator[Point]:
        """Near `start`. If it need not be exact, the quantity may go a little further than is wanted."""
        now = self._at(quantity, start)
        raising = (
            a for a in self._axes if now < self._at(quantity, moved(start, a, start[a] + 8)) < math.inf
        )
        axes = list(raising if quantity.tensor else quantity.parts)
        # A product can have any value once its other factors are 1, and for that a window may have to be too.
        lowered = (
            tuple(0 if n in some else at for n, at in enumerate(start)) for some in ((), axes, self._axes)
        )
        for base, axis in itertools.product(dict.fromkeys(lowered), axes):
            with contextlib.suppress(IndexError):
                point = self._along(quantity, wanted, base, axis, is_lowered=wanted < now)
                if (value := self._at(quantity, point)) == wanted or not (exactly or value == math.inf):
                    yield point

    def _along(self, quantity: Quantity, wanted: float, base: Point, axis: int, *, is_lowered: bool) -> Point:
        def value_at(position: int) -> float:
            value = self._at(quantity, moved(base, axis, position))
            return -math.inf if value == math.inf and position < base[axis] else value

        positions = range(len(self._space.axes[axis].values))
        if is_lowered:
            return moved(base, axis, positions[: bisect.bisect_right(positions, wanted, key=value_at)][-1])
        return moved(base, axis, positions[bisect.bisect_left(positions, wanted, key=value_at)])
