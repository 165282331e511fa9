"""The shapes that a campaign may draw. Case number n is the same on any worker and in any order."""

import bisect
import contextlib
import itertools
import random
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pulp_sim.model.case import Case, Params
from pulp_sim.model.data import TRAINING_DATA
from pulp_sim.ops.param import VALUE_LIMIT, Param, parts_of
from pulp_sim.ops.ranges import domains_of
from pulp_sim.ops.registry import assignments
from pulp_sim.support.errors import Error, Mistake
from pulp_sim.testing.boundaries import REGISTER_TILE
from pulp_sim.testing.kernel import Kernel
from pulp_sim.testing.offers import Offers

# Faults show on small shapes, and those run many times faster: most cases are cut down to the first.
_WORK_CAPS = [1500] * 14 + [5000] * 5 + [20_000]
_DRAWS = 400
_OPTIONAL_SHARE = 0.15
# Exact data finds nearly every fault of a shape, so it comes up most often.
_DATA_TURNS = ["exact", "real"] * 2 + ["exact"] * 2 + [*TRAINING_DATA]

Point = tuple[int, ...]  # a position on each axis


class Axis(NamedTuple):
    """One number of a parameter. Its values go from the simplest up."""

    param: Param
    values: Sequence[Any]
    given: bool
    usual: int  # how many of the values ordinary cases draw from; only the largest cases go beyond

    @property
    def grows(self) -> bool:
        return self.param.is_size and self.usual < len(self.values)


class Dice:
    """Only random() is promised to stay the same in every Python."""

    def __init__(self, key: str) -> None:
        self.chance = random.Random(key).random

    def below(self, count: int) -> int:
        return int(self.chance() * count)

    def pick(self, options: Sequence[Any]) -> Any:
        return options[self.below(len(options))]


class Space:
    def __init__(
        self,
        kernel: Kernel,
        given: Mapping[str, Any],
        steps: Sequence[str],
        cores: int,
        seed: int,
        kinds: Sequence[str] | None = None,
        offers: Offers | None = None,
    ) -> None:
        self.kinds = kinds or _DATA_TURNS
        self.op, self.steps, self.cores, self.seed = kernel.op, steps, cores, seed
        self.label, given = kernel.label, {**kernel.ranges, **kernel.fixed, **given}
        self._offered: list[
            list[dict[int, int]]
        ] = []  # for each parameter, the positions of its offered values
        for name in given:
            self.op.param(name)
        self.axes: list[Axis] = []
        for param in self.op.params:
            if param.name in given:
                self.axes += [
                    Axis(param, values, True, len(values)) for values in domains_of(param, given[param.name])
                ]
            elif param.optional:
                self._add_optional(
                    param, (offers or {}).get(param.name) or param.usual_choices or [param.default]
                )
            elif param.is_constant or not kernel.knows(param.name):
                self.axes += [Axis(param, [param.default], True, 1)] * param.width
            else:
                usual = param.choices or range(param.low, param.upper(cores) + 1)
                grows = param.is_size and (bool(self.op.sources) if param.grows is None else param.grows)
                values = range(param.low, VALUE_LIMIT + 1) if grows else usual
                self.axes += [Axis(param, values, False, len(usual))] * param.width
        starts = itertools.accumulate((param.width for param in self.op.params), initial=0)
        self._places = [(p.name, start, p.width) for p, start in zip(self.op.params, starts, strict=False)]
        self._typical = [self._positions(assignments(typical.split())) for typical in self.op.typical]

        first = {name: start for name, start, _ in self._places}
        self._multiples = [(first[p.name], first[p.multiple_of]) for p in self.op.params if p.multiple_of]

    def _add_optional(self, param: Param, offered: Sequence[Any]) -> None:
        """A choice is drawn like any other. A number is at its default, or now and then at an offer."""
        if param.choices:
            self.axes.append(Axis(param, offered, False, len(offered)))
            return
        values, start = range(param.low, param.high + 1 if offered[1:] else param.low + 1), len(self.axes)
        self.axes += [Axis(param, values, False, 1)] * param.width
        if offered[1:]:
            self._offered.append(
                [dict(enumerate(map(values.index, parts_of(each)), start)) for each in offered[1:]]
            )

    def _positions(self, given: Mapping[str, str]) -> dict[int, int]:
        """By axis, for those of the values that are within the ranges."""
        values = self._flat(self.op.parse(given))
        return {
            n: axis.values.index(value)
            for n, (axis, value) in enumerate(zip(self.axes, values, strict=True))
            if axis.param.name in given and value in axis.values
        }

    def _flat(self, params: Params) -> list[Any]:
        return [v for p in self.op.params for v in (params[p.name] if p.width > 1 else [params[p.name]])]

    def params(self, point: Point) -> Params:
        """Raises Error where the values do not go together."""
        flat = [axis.values[position] for axis, position in zip(self.axes, point, strict=True)]
        return self.op.from_values(
            {
                name: flat[at] if width == 1 else tuple(flat[at : at + width])
                for name, at, width in self._places
            }
        )

    def aligned(self, point: Sequence[int]) -> Point:
        """With each size that has to be a multiple raised to the next one, if its range has that."""
        raised = list(point)
        for size, divisor in self._multiples:
            values, value = self.axes[size].values, self.axes[size].values[point[size]]
            if (value := value + -value % max(1, self.axes[divisor].values[point[divisor]])) in values:
                raised[size] = values.index(value)
        return tuple(raised)

    def point(self, params: Params) -> Point:
        return tuple(
            axis.values.index(value) for axis, value in zip(self.axes, self._flat(params), strict=True)
        )

    def cases(self, number: int) -> Iterator[Case]:
        """Candidates for case `number`: the first that the kernel supports is the one."""
        dice, refusal = Dice(f"{self.seed} {self.op.name} {number}"), None
        turn, position = divmod(number, len(self.steps))
        step, data = self.steps[position], self.kinds[turn % len(self.kinds)]
        seed = zlib.crc32(f"{self.seed} {number}".encode())  # its own data, even on a shape that came before
        found = False
        for _ in range(_DRAWS):
            try:
                params = self._draw(dice)
            except Mistake:
                raise
            except Error as error:
                refusal = error
            else:
                found = True
                yield Case(self.op.name, params, step, data, seed, self.cores, entry=self.label)
        if not found:
            raise Error(f"found no valid shape in these ranges: {refusal}")

    def _draw(self, dice: Dice) -> Params:
        point: list[int] = []
        common = (
            self._size(dice, 1, 2 * self.cores + 1) if dice.chance() < 0.1 else None
        )  # squares are common
        while len(point) < len(self.axes):
            axes = self.axes[len(point) : len(point) + self.axes[len(point)].param.width]
            mood = dice.chance()
            drawn = [self._position(dice, axis, common) for axis in axes]
            if not axes[0].param.is_size and not axes[0].param.choices and mood < 0.45:
                # Kernels have paths of their own for the default, and for all sides alike.
                value = axes[0].param.default if mood < 0.3 else axes[0].values[drawn[0]]
                drawn = [
                    a.values.index(value) if value in a.values else at
                    for a, at in zip(axes, drawn, strict=True)
                ]
            point += drawn
        if self._typical and dice.chance() < 0.15:
            positions = dice.pick(self._typical)
            point = [positions.get(n, at) for n, at in enumerate(point)]
        for offered in self._offered:
            if dice.chance() < _OPTIONAL_SHARE:
                positions = dice.pick(offered)
                point = [positions.get(n, at) for n, at in enumerate(point)]
        return self._cut_down(dice, self.aligned(point))

    def _position(self, dice: Dice, axis: Axis, common: int | None) -> int:
        count = axis.usual
        if axis.param.choices:
            return dice.below(count)
        if not axis.param.is_size:
            return min(dice.below(count), dice.below(count * 3 // 2 + 1))  # leans to the low end
        low, high = axis.values[0], axis.values[count - 1]
        size: int = common if common and low <= common <= high else self._size(dice, low, high)
        return bisect.bisect_left(axis.values, size)  # a range may have a step

    def _size(self, dice: Dice, low: int, high: int) -> int:
        mood, anywhere = dice.chance(), low + dice.below(high - low + 1)
        if mood < 0.3:
            return min(high, low + dice.below(3))
        if mood < 0.65:
            unit = dice.pick([REGISTER_TILE, self.cores, self.cores * REGISTER_TILE])
            near = max(1, round(anywhere / unit)) * unit + dice.below(3) - 1
            return near if low <= near <= high else anywhere
        return anywhere

    def _cut_down(self, dice: Dice, point: Point) -> Params:
        """One size keeps its value whatever it costs, so that the whole of each range is reached."""
        sizes = [n for n, axis in enumerate(self.axes) if axis.param.is_size and not axis.given]
        if sizes:
            sizes.remove(dice.pick(sizes))
        cap, params = dice.pick(_WORK_CAPS), self.params(point)
        while sizes and self.op.work(params) > cap:
            axis = max((dice.pick(sizes), dice.pick(sizes)), key=point.__getitem__)
            before = point[axis]
            smaller = self.aligned([*point[:axis], dice.below(before * 2 // 3 + 1), *point[axis + 1 :]])
            with contextlib.suppress(Error):
                params, point = self.params(smaller), smaller
            if point[axis] in (0, before):
                sizes.remove(axis)
        return params
