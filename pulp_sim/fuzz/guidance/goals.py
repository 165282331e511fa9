"""Finds shapes that turn a comparison which has always gone one way, such as `cin % 128 == 0`."""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pulp_sim.findings.coverage import Condition, Operands, Test, Trail
from pulp_sim.fuzz.dice import Dice
from pulp_sim.fuzz.guidance.formulas import Formula, Observation, formulas
from pulp_sim.fuzz.guidance.quantities import Quantities, Quantity
from pulp_sim.fuzz.space import Point, Space
from pulp_sim.model.case import Case, Params
from pulp_sim.support.errors import Error

_MOST_SIGHTINGS, _MOST_TRIES = 10, 8
_FORMULAS_TRIED, _FEW_FORMULAS, _SHAPES_OF_A_GUESS = 6, 3, 2
_UNLIKE_SIZES = 2, 5, 7, 3, 11, 13
_MOST_TOGETHER, _TRIES_TOGETHER = 4, 3
_MOST_REPAIRS, _TRIES_OF_A_REPAIR = 3, 1
_WORK_CAP, _MOST_WORK = 20_000, 600_000

_Try = tuple[str, Params, object]


class _Key(NamedTuple):
    step: str
    program: str
    condition: Condition
    together_with: frozenset[Condition] = frozenset()
    after: _Try | None = None  # the try that broke it


class _Aim(NamedTuple):
    """What a try is for."""

    key: _Key
    equalities: frozenset[Condition]  # that held in the case which it was made from
    moved: frozenset[int]  # the axes
    repairs: int = 0


class _Sighting(NamedTuple):
    case: Case
    operands: Operands
    quantities: Mapping[Quantity, int]
    divisions: frozenset[tuple[int, int]]
    equalities: frozenset[Condition]  # all that held in its run


@dataclass
class _Goal:
    """Both outcomes of a comparison, and for one such as `<` also operands that are equal."""

    sightings: list[_Sighting] = field(default_factory=list)
    outcomes: set[bool] = field(default_factory=set)
    has_met_edge: bool = False
    is_special: bool = False  # no ordinary case has made its operands equal
    start: _Sighting | None = None  # to search from; otherwise the smallest
    serves: _Aim | None = None  # if it is to mend an equality that a try at another goal broke
    tries: int = 0
    is_stuck: bool = False  # until it has another sighting

    @property
    def is_open(self) -> bool:
        return self.tries < _MOST_TRIES and not (len(self.outcomes) == 2 and self.has_met_edge)


class Goals:
    def __init__(self, space: Space) -> None:
        self._space, self._quantities = space, Quantities(space)
        self._goals: dict[_Key, _Goal] = {}
        # For each case that was tried, the axes that later tries from it must leave as they are.
        self._held: dict[_Try, frozenset[int]] = {}
        self._aims: dict[_Try, _Aim] = {}

    def learn(self, case: Case, program: str, trail: Trail) -> None:
        quantities = functools.cache(lambda: self._quantities.values_on(case.params))
        tests = {each: seen for each, seen in trail.conditions.items() if seen.test is Test.EQUALITY}
        equalities = frozenset(each for each, seen in tests.items() if seen.left == seen.right)

        def sighting(seen: Operands) -> _Sighting:
            return _Sighting(case, seen, quantities(), trail.divisions, equalities)

        special: dict[_Key, _Sighting] = {}
        for condition, seen in trail.conditions.items():
            if seen.test is Test.OTHER:
                continue
            key = _Key(case.step, program, condition)
            goal = self._goals.get(key) or self._goals.setdefault(key, _Goal())
            if seen.test is Test.EQUALITY and seen.left == seen.right and not goal.has_met_edge:
                goal.is_special = bool(goal.sightings) and (
                    case.is_unusual or _shape_and_path(case) in self._held
                )
            goal.outcomes.update([True] * seen.was_true, [False] * seen.was_false)
            goal.has_met_edge |= seen.left == seen.right
            if goal.is_special:
                special[key] = sighting(seen)
            elif goal.is_open and len(goal.sightings) < _MOST_SIGHTINGS:
                goal.sightings.append(sighting(seen))
                goal.is_stuck = False
        self._combine(special)
        may_repair = self.may_repair(case)
        aim = self._aims.pop(_shape_and_path(case), None)
        if may_repair and aim and aim.key.condition not in trail.conditions:
            lost = aim.equalities - equalities
            if broken := next((each for each in tests if each in lost), None):
                self._repair(aim, _Key(case.step, program, broken), sighting(tests[broken]))

    def may_repair(self, case: Case) -> bool:
        """Whether it is a try at an outcome that is still unseen, and may have broken an equality."""
        if not (aim := self._aims.get(_shape_and_path(case))):
            return False
        return bool(aim.equalities) and aim.repairs < _MOST_REPAIRS and len(self._goals[aim.key].outcomes) < 2

    def _repair(self, aim: _Aim, broken: _Key, start: _Sighting) -> None:
        """In `h == w && h > 70`, a larger h no longer gets to its comparison, unless w follows."""
        self._goals[broken._replace(after=_shape_and_path(start.case))] = _Goal(
            self._goals[broken].sightings,
            start=start,
            serves=aim._replace(repairs=aim.repairs + 1),
            tries=_MOST_TRIES - _TRIES_OF_A_REPAIR,
        )

    def _combine(self, special: Mapping[_Key, _Sighting]) -> None:
        """Code may first make several comparisons, and only then branch on all of them together."""
        met = frozenset(
            key.condition for key, each in special.items() if each.operands.left == each.operands.right
        )
        for key, sighting in special.items():
            if met and key.condition not in met and len(met) < _MOST_TOGETHER:
                goal = _Goal(self._goals[key].sightings, start=sighting, tries=_MOST_TRIES - _TRIES_TOGETHER)
                self._goals.setdefault(key._replace(together_with=met), goal)

    def tries(self) -> Iterator[Case]:
        """One for each goal. Those with an outcome that was never seen come first."""
        goals = [(key, goal) for key, goal in self._goals.items() if goal.is_open and not goal.is_stuck]
        for key, goal in sorted(goals, key=lambda each: (len(each[1].outcomes), each[1].tries)):
            sightings = sorted(goal.sightings, key=lambda each: self._space.op.work(each.case.params))
            base, *others = [goal.start, *sightings] if goal.start else sightings
            held = self._held.get(_shape_and_path(base.case), frozenset())
            for shape, moved in self._candidates(goal, base, others, held):
                case = self._space.guessed(base.case, shape)
                if (tried := _shape_and_path(case)) not in self._held:
                    goal.tries, self._held[tried] = goal.tries + 1, held | moved
                    self._aims[tried] = goal.serves or _Aim(key, base.equalities, moved)
                    yield case
                    break
            else:
                goal.is_stuck = True

    def _candidates(
        self, goal: _Goal, base: _Sighting, others: list[_Sighting], held: frozenset[int]
    ) -> Iterator[tuple[Params, frozenset[int]]]:
        """Each with the axes that were moved on purpose."""
        (test, left, right, _, _), start = base.operands, self._space.point(base.case.params)
        exactly, guesses = test is Test.EQUALITY, list[tuple[Formula, int]]()
        for side, (own, other) in enumerate([(left, right), (right, left)]):
            seen = [Observation(each.operands[1:3][side], each.quantities) for each in (base, *others)]
            fitting = list(itertools.islice(formulas(seen, base.divisions), _FORMULAS_TRIED))
            guesses += itertools.product(fitting, _wanted(goal, own, other, exactly=exactly))
        is_ambiguous = (
            len({formula for formula, _ in guesses}) > _FEW_FORMULAS and len(others) < _FEW_FORMULAS
        )
        if is_ambiguous and not goal.serves:
            yield from ((shape, frozenset()) for shape in self._telling(start, held))
        for formula, wanted in guesses:
            # A repair must not undo the try before it, but it may go on to the next multiple.
            least = base.quantities[formula.quantity] if goal.serves else 0
            kept = goal.serves.moved if goal.serves and not formula.is_remainder else frozenset()
            points = (
                point
                for value in formula.solutions(wanted, least, exactly=exactly)
                for point in self._quantities.points_with(formula.quantity, value, start, exactly=exactly)
                if all(point[axis] == start[axis] for axis in kept)
            )
            shapes = (each for point in points for each in self._shapes(start, point, held))
            yield from itertools.islice(shapes, _SHAPES_OF_A_GUESS)

    def _telling(self, start: Point, held: frozenset[int]) -> Iterator[Params]:
        """Many formulas fit where several sizes are equal, so this makes them all differ."""
        space, point = self._space, list(start)
        for axis, size in zip((n for n in space.free_sizes if n not in held), _UNLIKE_SIZES, strict=False):
            point[axis] = min(max(size - 1, start[axis] + size // 2), len(space.axes[axis].values) - 1)
        with contextlib.suppress(Error):
            if space.op.work(shape := space.params(space.aligned(point))) <= _MOST_WORK:
                yield shape

    def _shapes(
        self, start: Point, point: Point, held: frozenset[int]
    ) -> Iterator[tuple[Params, frozenset[int]]]:
        """The other sizes may be what lets a case get this far, so they change only if they must."""
        space, moved = self._space, frozenset(n for n, at in enumerate(point) if at != start[n])
        others = [axis for axis in space.free_sizes if axis not in held | moved]
        room = max(new - old for new, old in zip(point, start, strict=True))  # a window needs an image
        grown = [at + room * (n in others and not space.axes[n].param.per_core) for n, at in enumerate(point)]
        for trial in (point, grown) if moved else ():
            with contextlib.suppress(Error, IndexError):
                whole = space.params(trial := space.aligned(trial))
                shapes = dict.fromkeys([space.within(Dice(str(trial)), trial, others, _WORK_CAP), whole])
                yield from ((each, moved) for each in shapes if space.op.work(each) <= _MOST_WORK)
                return


def _wanted(goal: _Goal, own: int, other: int, *, exactly: bool) -> list[int]:
    """The values for one operand, if the other stays as it is."""
    if own == other:
        return [own + 1, own - 1]
    beyond = other + (1 if own < other else -1)
    return [other] * (exactly or not goal.has_met_edge) + [beyond] * (not exactly and len(goal.outcomes) < 2)


def _shape_and_path(case: Case) -> _Try:
    return case.step, case.params, case.variation.fields
