"""What the failing shapes have in common, when that is simple and could hardly be chance."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pulp_sim.model.case import Params
from pulp_sim.model.numerics import Array
from pulp_sim.ops.op import Op

_MOST_CONDITIONS = 3
_CHANCE = 1e-5  # that a condition which has nothing to do with the fault holds for all failing shapes


class Pattern(NamedTuple):
    text: str
    also_covers: bool  # every one of the other shapes that it was asked about


def find_pattern(
    op: Op,
    failing: Sequence[Params],
    passing: Sequence[Params],
    cores: int,
    edge: Sequence[Params],
    others: Sequence[Params],
) -> Pattern | None:
    """`failing` and `passing` were drawn at random. `edge` fail too, so the pattern must hold for them."""
    if not passing or not failing:
        return None
    shapes = [*failing, *passing, *edge, *others]
    judged, positions = len(failing) + len(passing), np.arange(len(shapes))
    fails = (positions < len(failing)) | ((positions >= judged) & (positions < judged + len(edge)))
    necessary = [(text, holds) for text, holds in _conditions(op, shapes, fails, cores) if holds[fails].all()]
    chosen: list[str] = []
    covered = np.ones(len(shapes), bool)
    while necessary and len(chosen) < _MOST_CONDITIONS:
        text, holds = min(necessary, key=lambda condition: (covered & condition[1])[:judged].sum())
        before, after = covered[:judged].sum(), (covered & holds)[:judged].sum()
        if after > 0.9 * before or len(failing) * math.log(after / before) > math.log(_CHANCE):
            break
        chosen.append(text)
        covered &= holds
    if not chosen:
        return None
    chosen = [f"({text})" if " or " in text and len(chosen) > 1 else text for text in chosen]
    return Pattern(
        f"only when {' and '.join(chosen)}", bool(others) and bool(covered[judged + len(edge) :].all())
    )


def _conditions(op: Op, shapes: Sequence[Params], fails: Array, cores: int) -> Iterator[tuple[str, Array]]:
    """The simplest come first, and win ties."""
    numbers: dict[str, Array] = {}
    for name in dict.fromkeys(name for shape in shapes for name in shape):
        values = np.array([shape[name] for shape in shapes])
        if values.dtype.kind == "U":
            yield from ((f"{name} = {value}", values == value) for value in np.unique(values))
        elif values.ndim == 1:
            numbers[name] = values
        else:
            lowest = op.param(name).low
            yield f"{name} > {lowest}", values.max(axis=1) > lowest
            yield f"{name} = {lowest}", (values == lowest).all(axis=1)
            numbers |= dict(zip(op.param(name).part_names, values.T, strict=False))
    for name, values in numbers.items():
        low, high = values[fails].min(), values[fails].max()
        if low == high:
            yield f"{name} = {low}", values == low
        yield f"{name} > {low - 1}", values >= low
        yield f"{name} < {high + 1}", values <= high
        for unit in dict.fromkeys((cores, 2, 4, 3)):
            yield f"{name} % {unit} != 0", values % unit != 0
            yield from ((f"{name} % {unit} = {rest}", values % unit == rest) for rest in range(unit))
    yield from ((text, np.array(list(map(holds, shapes)))) for text, holds in op.conditions.items())
    for one, first in numbers.items():
        for other, second in numbers.items():
            if one != other:
                yield f"{one} != {other}", first != second
                yield f"{one} > {other}", first > second
