"""The shapes that a campaign may draw. Case number n is the same on any worker and in any order."""

import bisect
import contextlib
import itertools
import operator
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pulp_sim.cases.boundaries import REGISTER_TILE
from pulp_sim.cases.offers import Offers
from pulp_sim.fuzz import far
from pulp_sim.fuzz.calls import Calls
from pulp_sim.fuzz.declined import Declined
from pulp_sim.fuzz.dice import Dice
from pulp_sim.kernels.kernel import Kernel
from pulp_sim.model.case import EXTREME_KINDS, Case, Params
from pulp_sim.model.variation import ORDINARY, Variation
from pulp_sim.numerics.data import TRAINING_DATA
from pulp_sim.ops.param import VALUE_LIMIT, Param, parts_of
from pulp_sim.ops.ranges import domains_of
from pulp_sim.ops.registry import assignments
from pulp_sim.ops.tiled import BUDGET
from pulp_sim.support.errors import Error, Mistake

# Faults show on small shapes, and those run many times faster: most cases are cut down to the first.
_WORK_CAPS = [1500] * 14 + [5000] * 5 + [20_000]
_DRAWS = 400
_TYPICAL_SHARE = _OPTIONAL_SHARE = 0.15
_CONSTANT_SHARE = 0.3
_FEW_TILES_SHARE = 0.75
_FAR_DRAWS = 12  # for one case number, which then gets an ordinary shape
_UNFILTERED = 11  # one case in so many of a step may first try a shape that the kernel seems not to support
# Exact data finds nearly every fault of a shape, so it comes up most often.
_DATA_TURNS = ["exact", "real"] * 2 + ["exact"] * 2 + [*TRAINING_DATA]

Point = tuple[int, ...]  # a position on each axis


def moved(point: Point, axis: int, position: int) -> Point:
    return *point[:axis], position, *point[axis + 1 :]


class Axis(NamedTuple):
    """One number of a parameter. Its values go from the simplest up."""

    param: Param
    values: Sequence[Any]
    given: bool
    usual: int  # how many of the values ordinary cases draw from; only far and large cases go beyond

    @property
    def grows(self) -> bool:
        return self.param.is_size and not self.param.far and self.usual < len(self.values)

    @property
    def goes_far(self) -> bool:
        return not (self.param.is_optional or self.param.choices) and self.usual < len(self.values)


class _Group(NamedTuple):
    """The axes of one parameter, with what every draw needs to know of them."""

    is_choice: bool
    is_size: bool
    values: list[Sequence[Any]]
    counts: list[int]  # of the usual values
    default: list[int | None]  # its position on each axis that has it

    @classmethod
    def of(cls, axes: Sequence[Axis]) -> "_Group":
        param, values = axes[0].param, [axis.values for axis in axes]
        default = [each.index(param.default) if param.default in each else None for each in values]
        counts = [] if param.is_extra and len(values[0]) == 1 else [axis.usual for axis in axes]
        return cls(bool(param.choices), param.is_size, values, counts, default)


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
        self.calls: Calls | None = None  # without it, every call is the ordinary one
        self.declined: Declined | None = None
        self.op, self.steps, self.cores, self.seed = kernel.op, steps, cores, seed
        self.label, given = kernel.label, {**kernel.ranges, **kernel.fixed, **given}
        # For each parameter, how often it leaves its default, and the positions of its offered values.
        self._offered: list[tuple[float, list[dict[int, int]]]] = []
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
            elif param.is_constant:
                self._add_constant(param, (offers or {}).get(param.name) or [param.default])
            elif not kernel.knows(param.name):
                self.axes += [Axis(param, [param.default], True, 1)] * param.width
            else:
                usual = param.choices or range(param.low, param.upper(cores) + 1)
                grows = param.is_size and (self.op.is_built_in if param.grows is None else param.grows)
                highest = param.far or VALUE_LIMIT * grows
                values = (
                    range(param.low, highest + 1)
                    if highest >= param.low + len(usual) and not param.choices
                    else usual
                )
                self.axes += [Axis(param, values, False, len(usual))] * param.width
        starts = itertools.accumulate((param.width for param in self.op.params), initial=0)
        first = {param.name: start for param, start in zip(self.op.params, starts, strict=False)}
        self._groups = [_Group.of(self.axes[first[p.name] :][: p.width]) for p in self.op.params]
        self._places = {  # of each parameter's value among those of the axes
            p.name: first[p.name] if p.width == 1 else slice(first[p.name], first[p.name] + p.width)
            for p in self.op.params
        }
        self._values = [axis.values for axis in self.axes]
        self.free_sizes = [n for n, axis in enumerate(self.axes) if axis.param.is_size and not axis.given]
        self._drawn_constants = [
            n for n, axis in enumerate(self.axes) if axis.param.is_constant and not axis.given
        ]
        self.kinds = kinds or [*_DATA_TURNS, *self._extreme_kinds(kernel)]
        self._effort = far.effort_for(self.op)
        # Long sums cancel on offset data.
        self._far_kinds = [*dict.fromkeys(self.kinds), *["offset"] * bool(self.op.large and not kinds)]
        self._units = REGISTER_TILE, cores, cores * REGISTER_TILE
        typical = [self._positions(assignments(each.split())) for each in self.op.typical]
        self._overrides = [(_TYPICAL_SHARE, typical)] * bool(typical)
        self._overrides += self._offered
        self._far = [first[p.name] for p in self.op.params if self.axes[first[p.name]].goes_far]
        budgets = (n for n, axis in enumerate(self.axes) if axis.param is BUDGET and not axis.given)
        self._budget = next(budgets, None)
        self._multiples = [(first[p.name], first[p.multiple_of]) for p in self.op.params if p.multiple_of]

    def _extreme_kinds(self, kernel: Kernel) -> list[str]:
        """Those that some cases can have. Fast-math lets the compiler assume that there is no infinity."""
        types = next((axis.values for axis in self.axes if axis.param.name == "dtype"), ["float32"])
        kinds = (kind for kind in EXTREME_KINDS if any(self.op.may_have(kind, each) for each in types))
        return [kind for kind in kinds if kind != "infinite" or kernel.build.keeps_infinities]

    def _add_optional(self, param: Param, offered: Sequence[Any]) -> None:
        """A choice is drawn like any other. A number is at its default, or now and then at an offer."""
        if param.choices:
            self.axes.append(Axis(param, offered, False, len(offered)))
            return
        values, start = range(param.low, param.high + 1 if offered[1:] else param.low + 1), len(self.axes)
        self.axes += [Axis(param, values, False, 1)] * param.width
        if offered[1:]:
            self._offered.append(
                (
                    _OPTIONAL_SHARE,
                    [dict(enumerate(map(values.index, parts_of(each)), start)) for each in offered[1:]],
                )
            )

    def _add_constant(self, param: Param, offered: Sequence[Any]) -> None:
        if offered[1:]:
            self._offered.append((_CONSTANT_SHARE, [{len(self.axes): at} for at in range(1, len(offered))]))
        self.axes.append(Axis(param, offered, False, 1))

    def _positions(self, given: Mapping[str, str]) -> dict[int, int]:
        """By axis, for those of the values that are within the ranges."""
        values = self.flat(self.op.parse(given))
        return {
            n: axis.values.index(value)
            for n, (axis, value) in enumerate(zip(self.axes, values, strict=True))
            if axis.param.name in given and value in axis.values
        }

    def flat(self, params: Params) -> list[Any]:
        return [v for p in self.op.params for v in (params[p.name] if p.width > 1 else [params[p.name]])]

    def params(self, point: Point) -> Params:
        """Raises Error where the values do not go together."""
        flat = tuple(map(operator.getitem, self._values, point))
        return self.op.from_values({name: flat[place] for name, place in self._places.items()})

    def aligned(self, point: Sequence[int]) -> Point:
        """With each size that has to be a multiple raised to the next one, if its range has that."""
        raised = list(point)
        for size, divisor in self._multiples:
            if (unit := self._values[divisor][point[divisor]]) > 1:
                values, value = self._values[size], self._values[size][point[size]]
                if (value := value + -value % unit) in values:
                    raised[size] = values.index(value)
        return tuple(raised)

    def point(self, params: Params) -> Point:
        return tuple(
            axis.values.index(value) for axis, value in zip(self.axes, self.flat(params), strict=True)
        )

    def cases(self, number: int) -> Iterator[Case]:
        """Candidates for case `number`: the first that the kernel supports is the one."""
        dice, refusal = Dice(f"{self.seed} {self.op.name} {number}"), None
        turn, position = divmod(number, len(self.steps))
        step, (rounds, rest) = self.steps[position], divmod(turn, self._effort.one_in)
        is_far = rest == self._effort.one_in - 1 and bool(self._far)
        if is_far:  # each parameter meets each kind of data in turn
            laps, place = divmod(rounds, len(self._far_kinds))
            data, far_axis = self._far_kinds[place], self._far[(laps + place) % len(self._far)]
        else:
            data = self.kinds[(turn - rounds * bool(self._far)) % len(self.kinds)]
        is_filtered = turn % _UNFILTERED > 0
        cores = self.calls.cores_of(number) if self.calls else 0
        seed = zlib.crc32(f"{self.seed} {number}".encode())  # its own data, even on a shape that came before
        found = False
        for draw in range(_DRAWS):
            is_far &= draw < _FAR_DRAWS
            try:
                point = self._draw(dice)
                params = self._far_from(dice, point, far_axis) if is_far else self._cut_down(dice, point)
            except Mistake:
                raise
            except Error as error:
                refusal = error
            else:
                if (is_filtered or found) and draw < _DRAWS // 2 and self._is_declined(step, params):
                    continue
                if found and dice.chance() < 0.5:  # it may have been the cores that the kernel declined
                    cores = 0
                found = True
                yield Case(
                    self.op.name,
                    params,
                    step,
                    data,
                    seed,
                    cores or self.cores,
                    entry=self.label,
                    variation=self.calls.draw(dice, step, params, cores) if self.calls else ORDINARY,
                    is_unusual=is_far or any(point[axis] for axis in self._drawn_constants),
                )
        if not found:
            raise Error(f"found no valid shape in these ranges: {refusal}")

    def guessed(self, like: Case, params: Params) -> Case:
        """Another case that is called like this one."""
        data = "exact" if "exact" in self.kinds else like.data
        is_unusual = any(
            at >= axis.usual and (axis.goes_far or axis.param.is_constant)
            for axis, at in zip(self.axes, self.point(params), strict=True)
        )
        return replace(like, params=params, data=data, inputs=None, fills_memory=False, is_unusual=is_unusual)

    def usual_call(self, step: str) -> Variation:
        return self.calls.variations.usual(step) if self.calls else ORDINARY

    def _is_declined(self, step: str, params: Params) -> bool:
        return self.declined is not None and self.declined.covers(step, params)

    def _draw(self, dice: Dice) -> Point:
        chance, point = dice.chance, []
        common = self._size(dice, 1, 2 * self.cores + 1) if chance() < 0.1 else 0  # squares are common
        for is_choice, is_size, values, counts, default in self._groups:
            if not counts:  # so that one library's extras do not change the cases of other kernels
                point.append(0)
                continue
            mood = chance()
            if is_choice:
                for count in counts:
                    point.append(int(chance() * count))
            elif is_size:
                low, high = values[0][0], values[0][counts[0] - 1]
                size = common if common and low <= common <= high else self._size(dice, low, high)
                point.append(_position_of(size, values[0]))
            else:
                start = len(point)
                for count in counts:  # leans to the low end
                    one, other = int(chance() * count), int(chance() * (count * 3 // 2 + 1))
                    point.append(one if one < other else other)
                # Kernels have paths of their own for the default, and for all sides alike.
                if mood < 0.3:
                    for axis, position in enumerate(default, start):
                        if position is not None:
                            point[axis] = position
                elif mood < 0.45:
                    value = values[0][point[start]]
                    for axis, allowed in enumerate(values, start):
                        if value in allowed:
                            point[axis] = allowed.index(value)
        for share, options in self._overrides:
            if chance() < share:
                for axis, position in dice.pick(options).items():
                    point[axis] = position
        return self.aligned(point)

    def _far_from(self, dice: Dice, point: Point, first: int) -> Params:
        """With the parameter whose axes begin at `first` beyond its usual values, and little else to do."""
        axis, moved = self.axes[first], list(point)
        param, usual = axis.param, axis.values[axis.usual - 1]
        parts = range(first, first + param.width)
        chosen = parts if dice.chance() < 0.5 else [dice.pick(parts)]
        value, sizes = far.far_value(dice, usual, far.far_limit(param, usual)), self.free_sizes
        for other in () if param.is_size else sizes:  # a window needs an image that has room for it
            if not self.axes[other].param.per_core:
                moved[other] = min(moved[other] + value, len(self._values[other]) - 1)
        while value > usual:
            for part in chosen:
                moved[part] = axis.values.index(value)
            others = [each for each in sizes if each != first]
            params = self.within(dice, self.aligned(moved), others, dice.pick(self._effort.work_caps))
            if self.op.work(params) <= self._effort.most_work:
                return params
            moved, value = list(self.point(params)), value * 2 // 3
        raise Error(f"with {param.name} beyond {usual} there is too much to do")

    def _size(self, dice: Dice, low: int, high: int) -> int:
        chance = dice.chance
        mood, anywhere = chance(), low + int(chance() * (high - low + 1))
        if mood < 0.3:
            return min(high, low + int(chance() * 3))
        if mood < 0.65:
            unit = dice.pick(self._units)
            near: int = (round(anywhere / unit) or 1) * unit + int(chance() * 3) - 1
            return near if low <= near <= high else anywhere
        return anywhere

    def _cut_down(self, dice: Dice, point: Point) -> Params:
        """One size keeps its value whatever it costs, so that the whole of each range is reached."""
        if sizes := self.free_sizes.copy():
            del sizes[dice.below(len(sizes))]
        cap, axis = dice.pick(_WORK_CAPS), self._budget
        if axis is None or not point[axis] or dice.chance() >= _FEW_TILES_SHARE:
            return self.within(dice, point, sizes, cap)
        # Most budgets would hold all of so small a case, or hardly one element of it.
        params = self.within(dice, moved(point, axis, 0), sizes, cap)
        size = self.op.size(params) * self.op.dtype(params).itemsize
        budget = min(int(size * (0.4 + 0.6 * dice.chance())), self._values[axis][-1])
        return self.op.from_values(vars(params) | {BUDGET.name: budget})

    def within(self, dice: Dice, point: Point, sizes: list[int], cap: int) -> Params:
        """Lowers these sizes until the work is below the cap, as far as they go."""
        params = self.params(point)
        while sizes and self.op.work(params) > cap:
            one, other = dice.pick(sizes), dice.pick(sizes)
            axis = other if point[other] > point[one] else one
            before = point[axis]
            smaller = self.aligned(moved(point, axis, dice.below(before * 2 // 3 + 1)))
            if smaller != point:
                with contextlib.suppress(Error):
                    params, point = self.params(smaller), smaller
            if point[axis] in (0, before):
                sizes.remove(axis)
        return params


def _position_of(size: int, values: Sequence[int]) -> int:
    """Of the first value that is at least `size`; a range may have a step."""
    return values.index(size) if size in values else bisect.bisect_left(values, size)
