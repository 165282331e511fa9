"""Shapes that hardly differ from a failing one. Those are the hardest test of a pattern."""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from pulp_sim.fuzz.dice import Dice
from pulp_sim.fuzz.space import Space, moved
from pulp_sim.model.case import Case
from pulp_sim.support.errors import Error

_DRAWS = 300
_STEPS = (2, 0), (3, 0), (1, 1), *((1, -step) for step in range(1, 9))  # a factor, and what is added


class _Change(NamedTuple):
    base: Case
    axis: int
    position: int


def fresh_cases(space: Space, dice: Dice, bases: Sequence[Case]) -> list[Case]:
    """Neighbours of the first base take turns with drawn changes to any."""
    turns = itertools.zip_longest(_neighbours(space, bases[0]), _drawn(space, dice, bases))
    return _changed(space, filter(None, itertools.chain.from_iterable(turns)))


def past_unusual_sizes(space: Space, base: Case) -> list[Case]:
    """Each with one size that is beyond its usual values raised by 1."""
    places = enumerate(zip(space.axes, space.point(base.params), strict=True))
    unusual = (
        _Change(base, n, at + 1) for n, (axis, at) in places if axis.param.is_size and at >= axis.usual
    )
    return _changed(space, unusual)


def in_proportion(space: Space, base: Case) -> Iterator[Case]:
    """The next shape with the same ratios. No change of one size keeps those."""
    sizes = {each.name: base.params[each.name] for each in space.op.params if each.is_size}
    sizes = {name: size for name, size in sizes.items() if size > 1}
    unit = math.gcd(*sizes.values())
    with contextlib.suppress(Error, ValueError):  # the ranges do not have it
        params = space.op.from_values(
            vars(base.params) | {name: size + size // unit for name, size in sizes.items()}
        )
        yield replace(base, params=space.params(space.point(params)), inputs=None)


def _changed(space: Space, changes: Iterable[_Change]) -> list[Case]:
    cases = []
    for base, axis, position in changes:
        point = space.point(base.params)
        with contextlib.suppress(Error, IndexError):
            params = space.params(moved(point, axis, position))
            cases.append(replace(base, params=params, inputs=None))
    return list(dict.fromkeys(cases))


def _neighbours(space: Space, base: Case) -> Iterator[_Change]:
    """A fault that was seen only at 128 may show at 256, at 129 or at 121 too."""
    sizes = [number for number, axis in enumerate(space.axes) if axis.param.is_size]
    point = space.point(base.params)
    for (factor, step), number in itertools.product(_STEPS, sizes):
        values = space.axes[number].values
        if (value := factor * values[point[number]] + step) in values:
            yield _Change(base, number, values.index(value))


def _drawn(space: Space, dice: Dice, bases: Sequence[Case]) -> Iterator[_Change]:
    free = [number for number, axis in enumerate(space.axes) if len(axis.values) > 1]
    for _ in range(_DRAWS * bool(free)):
        base, number = dice.pick(bases), dice.pick(free)
        axis, at = space.axes[number], space.point(base.params)[number]
        count = len(axis.values) if axis.param.is_constant else max(axis.usual, at + 1)
        yield _Change(base, number, dice.below(count))
