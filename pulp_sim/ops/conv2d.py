"""2D convolution: cross-correlation, as in PyTorch."""

import math

import numpy as np

from pulp_sim.model.case import Params
from pulp_sim.model.values import Array, Shape
from pulp_sim.ops import window
from pulp_sim.ops.op import BuiltInOp
from pulp_sim.ops.param import LAYOUT, Param, implementation, switch
from pulp_sim.ops.step import Step
from pulp_sim.ops.tiled import BUDGET, tiled_in_l2
from pulp_sim.ops.window import from_chw, output_size, patches, scatter, to_chw


def shapes(p: Params) -> dict[str, Shape]:
    return {
        "x": window.image_shape(p, p.cin, p.h, p.w),
        "w": (p.cout, *window.image_shape(p, p.cin // p.groups, *p.k)),
        "y": window.image_shape(p, p.cout, *output_size(p)),
    } | ({"b": (p.cout,)} if p.bias else {})


def by_group(p: Params, formula: str, one: Array, other: Array) -> Array:
    """An einsum in each group of channels. The first axis of each tensor is the one that is grouped."""
    if p.groups == 1:
        return np.asarray(np.einsum(formula, one, other))
    parts = zip(np.split(one, p.groups), np.split(other, p.groups), strict=True)
    return np.concatenate([np.einsum(formula, *pair) for pair in parts])


def forward(p: Params, x: Array, w: Array, b: Array) -> dict[str, Array]:
    y = by_group(p, "cijuv,ocuv->oij", patches(p, x), to_chw(p, w))
    return {"y": from_chw(p, y + b[:, None, None] if p.bias else y)}


def weight_grad(p: Params, x: Array, dy: Array) -> dict[str, Array]:
    dw = by_group(p, "cijuv,oij->ocuv", patches(p, x), to_chw(p, dy))
    return {"dw": from_chw(p, dw)} | ({"db": to_chw(p, dy).sum((1, 2))} if p.bias else {})


def input_grad(p: Params, w: Array, dy: Array) -> dict[str, Array]:
    return {"dx": scatter(p, by_group(p, "ocuv,oij->cijuv", to_chw(p, w), to_chw(p, dy)))}


OPS = [
    BuiltInOp(
        "conv2d",
        [
            Param("cin", 4, per_core=True, multiple_of="groups", help="input channels"),
            Param("cout", 8, per_core=True, multiple_of="groups", help="output channels"),
            *(*window.IMAGE, window.KERNEL, window.STRIDE, window.PAD),
            switch("bias", "add b, and compute db"),
            LAYOUT,
            Param("method", "direct", choices=("direct", "im2col")),
            switch("dma", "x and dy are in L2, and im2col fetches them by DMA"),
            implementation("plain", "tiled"),
            BUDGET,
            window.DILATION,
            Param("groups", 1, high=4, optional=(2, 3, 4), help="sets of channels that are convolved apart"),
        ],
        shapes,
        Step(forward, terms=lambda p: p.cin // p.groups * math.prod(p.k) + p.bias),
        Step(weight_grad, terms=lambda p: math.prod(output_size(p))),
        Step(input_grad, terms=lambda p: p.cout // p.groups * math.prod(p.k)),
        macs=lambda p: p.cin // p.groups * p.cout * math.prod(p.k) * math.prod(output_size(p)),
        summary="2D convolution",
        presets=[f"cin=2 cout=3 bias={n % 2} {shape}" for n, shape in enumerate(window.AWKWARD_WINDOWS)],
        typical=window.TYPICAL_WINDOWS,
        conditions=window.CONDITIONS,
        boundaries=window.boundaries(),
        variants=["", "impl=plain", "method=im2col", "method=im2col dma=1", "impl=tiled"],
        in_l2=lambda p: tiled_in_l2(p) or ("x", "dy") * p.dma,
    )
]
