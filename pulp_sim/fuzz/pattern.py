"""What the failing shapes have in common, when that is simple and could hardly be chance."""

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pulp_sim.model.case import Params
from pulp_sim.model.values import Array
from pulp_sim.ops.op import Op
from pulp_sim.ops.param import Param

_MOST_CONDITIONS = 3
_CHANCE = 1e-5  # that a condition which has nothing to do with the fault would fit as well
_NEARLY_ALL = 0.97

Columns = dict[str, Array]  # of many shapes: each number, choice and condition of the operator


class Condition(NamedTuple):
    text: str
    holds: Callable[[Columns], Array]
    is_threshold: bool = False  # on a size


class Pattern(NamedTuple):
    conditions: tuple[Condition, ...]

    def holds(self, columns: Columns) -> Array:
        return np.asarray(np.logical_and.reduce([each.holds(columns) for each in self.conditions]))

    def __str__(self) -> str:
        return conjunction([each.text for each in self.conditions])


def conjunction(texts: Sequence[str]) -> str:
    return " and ".join(f"({text})" if " or " in text and len(texts) > 1 else text for text in texts)


class Patterns:
    """Finds patterns in the shapes of one operator."""

    def __init__(self, op: Op, cores: int, left_out: Collection[str]) -> None:
        self._params = [param for param in op.params if param.name not in left_out]
        self._op, self._units = op, list(dict.fromkeys(unit for unit in (cores, 2, 4, 3, 5, 16) if unit > 1))
        self._names = [*(name for param in self._params for name in param.part_names), *op.conditions]
        self._rows: dict[Params, list[float]] = {}

    def _row(self, shape: Params) -> list[float]:
        if shape not in self._rows:
            row = self._rows[shape] = []
            for param in self._params:
                value = shape[param.name]
                row += (
                    value
                    if param.width > 1
                    else [param.choices.index(value) if isinstance(value, str) else value]
                )
            row += [holds(shape) for holds in self._op.conditions.values()]
        return self._rows[shape]

    def columns(self, shapes: Sequence[Params]) -> Columns:
        table = np.array(list(map(self._row, shapes)), float).reshape(len(shapes), len(self._names))
        return dict(zip(self._names, np.ascontiguousarray(table.T), strict=True))

    def necessary(
        self, failing: Sequence[Params], passing: Sequence[Params], edge: Sequence[Params]
    ) -> Pattern | None:
        """What holds for every failing shape. `failing` and `passing` were drawn at random. `edge` fail too,
        but they were searched for, so they are no evidence against chance."""
        if not passing or not failing:
            return None
        drawn = self.columns([*failing, *passing])
        candidates = [(each, each.holds(drawn)) for each in self._true_of([*failing, *edge])]
        chosen: list[Condition] = []
        covered = np.ones(len(failing) + len(passing), bool)
        while candidates and len(chosen) < _MOST_CONDITIONS:
            condition, holds = min(candidates, key=lambda candidate: np.count_nonzero(covered & candidate[1]))
            before, after = covered.sum(), (covered & holds).sum()
            if after > 0.9 * before or len(failing) * math.log(after / before) > math.log(_CHANCE):
                break
            chosen.append(condition)
            covered &= holds
        return Pattern(tuple(chosen)) if chosen else None

    def sufficient(
        self, example: Params, failing: Sequence[Params], passing: Sequence[Params]
    ) -> Pattern | None:
        """The widest region around an example, of one or two conditions, in which nearly all shapes fail."""
        drawn, candidates = self.columns([*failing, *passing]), self._true_of([example])
        if not passing or not candidates:
            return None
        holds = np.array([each.holds(drawn) for each in candidates], np.float32)
        failed, total = (part @ part.T for part in (holds[:, : len(failing)], holds))  # for each pair
        fewest = math.log(_CHANCE / len(candidates)) / math.log(len(failing) / holds.shape[1])
        # A second condition has to gain more than a few shapes, or it is only fitted to them.
        score = (
            failed * (failed >= _NEARLY_ALL * total) * (failed >= fewest) * (0.9 + np.eye(len(holds)) / 10)
        )
        pair = np.unravel_index(score.argmax(), score.shape)
        return Pattern(tuple(candidates[n] for n in dict.fromkeys(pair))) if score.max() else None

    def beyond(self, simplest: Params, shape: Params) -> Iterator[Pattern]:
        """Each choice, and each window such as a stride, in which the shape leaves the simplest."""
        for param in self._params:
            if (value := shape[param.name]) == simplest[param.name]:
                continue
            if param.choices:
                position = param.choices.index(value) if isinstance(value, str) else value
                yield Pattern(
                    (_compared(param.name, np.equal, position)._replace(text=f"{param.name} = {value}"),)
                )
            elif param.width > 1:
                yield Pattern((next(_of_all_parts(param.name, param.part_names, param.low)),))

    def _true_of(self, shapes: Sequence[Params]) -> list[Condition]:
        columns = self.columns(shapes)
        return [each for each in self._conditions(columns) if each.holds(columns).all()]

    def _conditions(self, seen: Columns) -> Iterator[Condition]:
        """The simplest come first, and win ties. Thresholds are those of the shapes `seen`."""
        numbers: list[str] = []
        windows = {name for param in self._params if param.width > 1 for name in param.part_names}
        for param in self._params:
            if isinstance(param.default, str):
                value = int(seen[param.name][0])
                yield Condition(
                    f"{param.name} = {param.choices[value]}", _compared(param.name, np.equal, value).holds
                )
            elif param.is_constant:
                yield from _of_constant(param, seen[param.name])
            else:
                numbers += param.part_names
            if param.width > 1:
                yield from _of_all_parts(param.name, param.part_names, param.low)
        for name in numbers:
            low, high = int(seen[name].min()), int(seen[name].max())
            yield _compared(name, np.equal, low)
            for each in (np.greater, low - 1), (np.less, high + 1):
                yield _compared(name, *each)._replace(is_threshold=True)
            # A window has so few values that any other remainder would fit them by chance.
            for unit in [2] if name in windows else dict.fromkeys([*self._units, *_own_units(seen[name])]):
                yield _compared(name, np.not_equal, 0, unit)
                yield _compared(name, np.equal, low % unit, unit)
        yield from (Condition(text, _compared(text, np.equal, 1).holds) for text in self._op.conditions)
        switches = {param.name for param in self._params if param.choices}
        numbers = [name for name in numbers if name not in switches]  # a 1 there is no quantity
        for one, other in itertools.permutations(numbers, 2):
            yield from (_related(one, relation, other) for relation in (np.not_equal, np.greater))
        yield from (_related(one, np.equal, other) for one, other in itertools.combinations(numbers, 2))


def _own_units(values: Array) -> list[int]:
    """What several values are all multiples of, and the step between them if they are many."""
    distinct = np.unique(values).astype(int)
    units = [math.gcd(*distinct.tolist()), math.gcd(*np.diff(distinct).tolist())]
    return [unit for unit in units[: len(distinct) - 1] if unit > 1]


_SIGNS: dict[np.ufunc, str] = {np.equal: "=", np.not_equal: "!=", np.greater: ">", np.less: "<"}


def _compared(name: str, relation: np.ufunc, value: float, unit: int = 0) -> Condition:
    text = f"{name}{f' % {unit}' * bool(unit)} {_SIGNS[relation]} {value:.12g}"
    return Condition(text, lambda c: relation(c[name] % unit if unit else c[name], value))


def _of_constant(param: Param, seen: Array) -> Iterator[Condition]:
    """Only a few values are ever tried, so a threshold is the nearest of those that has not failed."""
    values: list[Any] = [param.default, *param.others]
    if seen.min() == seen.max() and min(values) < seen.min() < max(values):
        yield _compared(param.name, np.equal, float(seen.min()))
    if below := [value for value in values if value < seen.min()]:
        yield _compared(param.name, np.greater, max(below))
    if above := [value for value in values if value > seen.max()]:
        yield _compared(param.name, np.less, min(above))
    yield _compared(param.name, np.not_equal, values[0])


def _related(one: str, relation: np.ufunc, other: str) -> Condition:
    return Condition(f"{one} {_SIGNS[relation]} {other}", lambda c: relation(c[one], c[other]))


def _of_all_parts(name: str, parts: Sequence[str], lowest: int) -> Iterator[Condition]:
    yield Condition(f"{name} > {lowest}", lambda c: np.max([c[part] for part in parts], axis=0) > lowest)
    yield Condition(f"{name} = {lowest}", lambda c: np.max([c[part] for part in parts], axis=0) == lowest)
