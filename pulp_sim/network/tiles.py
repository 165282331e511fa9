"""Cuts a step that does not fit in L1 into tiles, each of which is a smaller case of the same operator."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pulp_sim.model.case import Params
from pulp_sim.model.target import Target
from pulp_sim.model.values import Array
from pulp_sim.ops.op import Op


@dataclass(frozen=True)
class Tiling:
    op: Op
    params: Params
    cut: str | None = None  # the parameter whose range the tiles share
    size: int = 0  # of that range, in a full tile
    in_l2: bool = False  # the kernel gets tensors in L2

    @property
    def memory(self) -> str:
        if self.in_l2 or (self.params.get("groups", 1) > 1 and self.op.in_l2(self.params)):
            return "L2"
        return "tiled" if self.cut or self.op.in_l2(self.params) else "L1"

    @property
    def largest(self) -> Params:
        """Of the first tile."""
        return self._with(self.size) if self.cut else self.params

    def _with(self, size: int) -> Params:
        assert self.cut
        return self.op.from_values(vars(self.params) | {self.cut: size})

    @functools.cached_property
    def _axes(self) -> dict[str, int]:
        """Of the tensors that are cut, the axis that follows the parameter."""
        whole, part = self.op.tensors(self.params), self.op.tensors(self.largest)
        return {
            name: axis
            for name, shape in whole.items()
            for axis, length in enumerate(shape)
            if length != part[name][axis]
        }

    def tiles(self, inputs: Mapping[str, Array]) -> Iterator[tuple[Params, Mapping[str, Array]]]:
        if not self.cut:
            yield self.params, inputs
            return
        for first in range(0, whole := self.params[self.cut], self.size):
            span = np.arange(first, min(first + self.size, whole))
            parts = {
                name: inputs[name].take(span, axis) for name, axis in self._axes.items() if name in inputs
            }
            yield self._with(len(span)), {**inputs, **parts}

    def joined(self, outputs: Sequence[Mapping[str, Array]]) -> Mapping[str, Array]:
        """An output that is not cut is a sum, of which each tile has a share."""
        if not self.cut:
            return outputs[0]
        parts = {name: [each[name] for each in outputs] for name in outputs[0]}
        return {
            name: np.concatenate(each, self._axes[name]) if name in self._axes else summed(each)
            for name, each in parts.items()
        }

    def transfer_cycles(self, target: Target, sizes: Sequence[Mapping[str, int]]) -> int:
        """What the DMA takes for tiles whose tensors have so many bytes, if nothing overlaps with it."""
        if not self.cut or self.in_l2:
            return 0
        moved = [
            size for n, tile in enumerate(sizes) for name, size in tile.items() if name in self._axes or not n
        ]
        return sum(target.dma_latency + math.ceil(size / target.dma_bytes_per_cycle) for size in moved)


def summed(terms: Sequence[Array]) -> Array:
    return terms[0] if len(terms) == 1 else np.sum(terms, 0, np.float64).astype(terms[0].dtype)


def _parameter_to_cut(op: Op, params: Params, step: str) -> str | None:
    """One along which the outputs do not depend on each other."""
    if params.get("groups", 1) > 1 or op.name == "attention":
        return None
    names = "cin" if step == "input_grad" else "cout", "c", "rows", "n"
    return next((name for name in names if name in vars(params)), None)


def step_bytes(op: Op, params: Params, step: str) -> int:
    """Roughly what its inputs and outputs take."""
    shapes, inputs = op.tensors(params), op.steps[step].inputs
    outputs = {"forward": ["y"], "weight_grad": ["dw", "db"], "input_grad": ["dx", "dq", "dk", "dv"]}[step]
    return (
        sum(math.prod(shapes[name]) for name in (*inputs, *outputs) if name in shapes)
        * op.dtype(params).itemsize
    )


def tilings(
    op: Op, params: Params, step: str, free_l1: int, cores: int, *, built_in: bool
) -> Iterator[Tiling]:
    """The ways to run a step, the fastest first. The loader has the last word on whether one fits."""
    if step_bytes(op, params, step) <= free_l1:
        yield Tiling(op, params)
    if built_in and "impl=tiled" in op.variants:
        yield Tiling(op, op.from_values(vars(params) | {"impl": "tiled"}))
    cut = _parameter_to_cut(op, params, step)
    sizes = _tile_sizes(params[cut], cores) if cut else []
    in_l1 = (Tiling(op, params, cut, size) for size in sizes)
    yield from (each for each in in_l1 if step_bytes(op, each.largest, step) <= free_l1)
    yield Tiling(op, params, in_l2=True)
    yield from (Tiling(op, params, cut, size, in_l2=True) for size in sizes)  # its scratch may not fit


def _tile_sizes(whole: int, cores: int) -> list[int]:
    """Falling, and where possible a multiple of the cores."""
    sizes, count = list[int](), 2
    while count < 2 * whole:
        size = math.ceil(whole / count)
        sizes.append(size + -size % cores if size > cores else size)
        count += math.ceil(count / 4)
    return [size for size in dict.fromkeys(sizes) if size < whole]
