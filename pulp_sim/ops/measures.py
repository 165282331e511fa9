"""The shapes of an operator's tensors for one set of parameters, and how much work they mean."""

import math
import operator
from collections.abc import Mapping
from typing import TYPE_CHECKING

from pulp_sim.model.case import Params
from pulp_sim.model.values import Shape
from pulp_sim.support.blame import blaming
from pulp_sim.support.errors import Error

if TYPE_CHECKING:
    from pulp_sim.ops.op import Op


class Measures:
    """The fuzzer drops most shapes when it has seen their work, so the tensors are listed only on demand."""

    __slots__ = ("_given", "_tensors", "elements", "largest", "operations")

    def __init__(self, op: "Op", params: Params) -> None:
        self._tensors: dict[str, Shape] | None = None
        if op.is_built_in:
            self._given = op.shapes(params)
        else:
            self._given = self._tensors = _with_gradients(_checked_shapes(op, params))
        counts = [math.prod(each) if isinstance(each, tuple) else each for each in self._given.values()]
        self.largest = max(counts) if counts else 0
        self.elements = sum(counts) // 2 if self._tensors else sum(counts)  # without the gradients
        self.operations = op.macs(params) + op.other_operations(params)

    def tensors(self) -> dict[str, Shape]:
        if self._tensors is None:
            self._tensors = _with_gradients(self._given)
        return self._tensors


def _checked_shapes(op: "Op", params: Params) -> dict[str, Shape]:
    with blaming(f"the shapes of {op.name}", op.shapes):
        shapes = {
            name: tuple(map(operator.index, each if isinstance(each, tuple | list) else [each]))
            for name, each in op.shapes(params).items()
        }
    if negative := [name for name, shape in shapes.items() if shape and min(shape) < 0]:
        raise Error(f"with {params}, {negative[0]} would have the shape {shapes[negative[0]]}")
    return shapes


def _with_gradients(given: Mapping[str, int | Shape]) -> dict[str, Shape]:
    shapes = {name: each if isinstance(each, tuple) else (each,) for name, each in given.items()}
    for name in given:
        shapes.setdefault("d" + name, shapes[name])
    return shapes
