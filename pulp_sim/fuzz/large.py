"""The few cases of a campaign that are as large as memory allows. Narrow counters overflow there."""

import bisect
import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pulp_sim.cases.runner import CaseRunner
from pulp_sim.findings.result import Result
from pulp_sim.fuzz.dice import Dice
from pulp_sim.fuzz.space import Point, Space
from pulp_sim.model.case import Case, Params
from pulp_sim.support.errors import DoesNotFit, Error, Unsupported

_EVERY = 5  # of a step's cases, until each of its large ones has had a turn
_ROUND = 2000  # cases of a step, after which they all come again
_MOST_GROUPS = 2  # of several sizes that grow together
_WORK_PER_WORD_OF_L1, _MOST_WORK = 8, 1 << 22
_SHAPES_TRIED = 40
_SLOW = 8  # a run that takes more than one part in so many of its budget
THRESHOLDS = 256, 65_536


class LargeCases:
    """Each size that may grow does so alone, and then some grow together."""

    def __init__(self, runner: CaseRunner, space: Space) -> None:
        self._runner, self._space = runner, space
        self._sizes = [number for number, axis in enumerate(space.axes) if axis.grows]
        self._count = len(self._sizes) + _MOST_GROUPS * (len(self._sizes) > 1)

    def candidates(self, number: int) -> Iterator[Case] | None:
        """For case `number`, ever smaller until one fits. None if that is an ordinary case."""
        turn, rest = divmod(number // len(self._space.steps) % _ROUND, _EVERY)
        if rest != _EVERY - 1 or turn >= self._count or not (base := self._supported(number)):
            return None
        dice = Dice(f"{self._space.seed} large {number}")
        if alone := turn < len(self._sizes):
            grown = [self._sizes[turn]]
        else:
            grown = sorted(self._sizes, key=lambda _: dice.chance())[: 2 + dice.below(len(self._sizes) - 1)]
        # Rounding bounds grow with the number of terms, and exact data has none.
        data = "exact" if "exact" in self._space.kinds else base.data
        return self._shrinking(replace(base, data=data, fills_memory=True), grown, alone)

    def after_timeout(self, case: Case) -> tuple[Case, Result]:
        """The case to count in the place of a large one that used up its budget.

        A slow kernel takes gradually longer as its sizes grow, and is tested on the largest that it finishes.
        A counter that wraps is quick at one size and endless at the next, which then gets the full budget.
        """
        axes, point = self._space.axes, self._space.point(case.params)

        def up_to(limit: int) -> Case:
            lowered = (min(at, limit) if axis.grows else at for axis, at in zip(axes, point, strict=True))
            return replace(case, params=self._space.params(self._space.aligned(list(lowered))))

        finishes, hangs = 0, max(point[n] for n in self._sizes)
        while hangs > finishes + 1:
            middle = max(finishes + 1, math.isqrt(max(1, finishes) * hangs))
            try:
                result = self._runner.run(smaller := up_to(middle), quick=True)
            except Error:  # no valid shape is this small
                finishes = middle
                continue
            if result.hung:
                hangs = middle
            elif not result.ok or result.instructions * _SLOW > self._runner.budget(smaller):
                return smaller, result
            else:
                finishes = middle
        case = replace(up_to(hangs), fills_memory=False)
        return case, self._runner.run(case, quick=True)

    def _supported(self, number: int) -> Case | None:
        """Called in the usual way, since a kernel may decline any other only once it runs."""
        for drawn in itertools.islice(self._space.cases(number), _SHAPES_TRIED):
            case = drawn.varied(self._space.usual_call(drawn.step)._replace(shared=drawn.variation.shared))
            with contextlib.suppress(Unsupported, DoesNotFit):
                self._runner.load(case)
                return case
        return None

    def _shrinking(self, base: Case, grown: Sequence[int], alone: bool) -> Iterator[Case]:
        start = self._lowered(self._space.point(base.params), grown, alone)

        def shape(extra: int) -> Params:
            return self._space.params(
                self._space.aligned([at + extra * (n in grown) for n, at in enumerate(start)])
            )

        def is_too_large(extra: int) -> bool:
            try:
                return self._is_too_large(shape(extra))
            except (Error, IndexError):
                return True

        extra = bisect.bisect_left(range(_MOST_WORK), True, key=is_too_large) - 1
        while extra > 0:
            if not is_too_large(extra):
                yield replace(base, params=shape(extra))
            extra = extra * 3 // 4  # scratch buffers and the kernel's own blocks need room too
        yield replace(base, fills_memory=False)

    def _lowered(self, point: Point, grown: Sequence[int], alone: bool) -> Point:
        """The other sizes make room. For one size to go as far as it can, so do filters and padding."""
        axes = self._space.axes
        windows = [
            n for n, axis in enumerate(axes) if alone and not axis.param.choices and not axis.param.is_size
        ]
        sizes = [n for n, axis in enumerate(axes) if axis.param.is_size]
        for lowered in windows, *([n] for n in sizes):
            lowest = 0 if alone or set(lowered) & set(grown) else 2
            trial = tuple(min(at, lowest) if n in lowered else at for n, at in enumerate(point))
            with contextlib.suppress(Error):
                self._space.params(trial)
                point = trial
        return point

    def _is_too_large(self, params: Params) -> bool:
        op, runner = self._space.op, self._runner
        in_l2, size = op.in_l2(params), op.dtype(params).itemsize
        tensors = {name: math.prod(shape) * size for name, shape in op.tensors(params).items()}
        # Each tensor has a gradient of its size, and a step uses about half of the two.
        in_l1 = sum(bytes_ for name, bytes_ in tensors.items() if name not in in_l2 and f"d{name}" in tensors)
        most_work = min(_MOST_WORK, _WORK_PER_WORD_OF_L1 * runner.target.l1 // 4)
        return in_l1 > runner.free_l1 or op.work(params) > most_work


def reach_note(space: Space, l1: int, cases: Sequence[Case]) -> list[str]:
    """Says so if the large cases, with their tensors in L1, stayed below a threshold."""
    shapes = [
        shape
        for case in cases
        if not space.op.in_l2(case.params)
        for shape in space.op.tensors(case.params).values()
    ]
    longest = max((length for shape in shapes for length in shape), default=math.inf)
    missed = next((threshold for threshold in THRESHOLDS if longest <= threshold), None)
    if missed is None or l1 >= 1 << 20:
        return []
    return [f"an L1 of {l1:,} bytes is too small for sizes past {missed:,}; --l1 1M reaches them"]
