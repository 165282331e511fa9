"""The transposed convolution, in CHW with w[cin, cout, kh, kw]. It is conv2d with x and y exchanged."""

import math

import numpy as np

from pulp_sim.model.case import Params
from pulp_sim.model.values import Array, Shape
from pulp_sim.ops import window
from pulp_sim.ops.op import BuiltInOp
from pulp_sim.ops.param import Param, switch
from pulp_sim.ops.step import Step
from pulp_sim.ops.window import patches, scatter
from pulp_sim.support.errors import Error


def output_size(p: Params) -> tuple[int, int]:
    top, bottom, left, right = p.pad
    return (p.h - 1) * p.stride[0] + p.k[0] - top - bottom, (p.w - 1) * p.stride[1] + p.k[1] - left - right


def over_y(p: Params) -> Params:
    """The window that slides over y, and has a position for each pixel of x."""
    return Params(vars(p) | dict(zip("hw", output_size(p), strict=True)))


def shapes(p: Params) -> dict[str, Shape]:
    if min(p.h, p.w, *output_size(p)) < 1:
        raise Error("the input is empty, or the padding leaves nothing of the output")
    window.output_size(over_y(p))  # refuses one that is too large
    tensors = {"x": (p.cin, p.h, p.w), "w": (p.cin, p.cout, *p.k), "y": (p.cout, *output_size(p))}
    return tensors | ({"b": (p.cout,)} if p.bias else {})


def forward(p: Params, x: Array, w: Array, b: Array) -> dict[str, Array]:
    y = scatter(over_y(p), np.einsum("cij,couv->oijuv", x, w))
    return {"y": y + b[:, None, None] if p.bias else y}


def weight_grad(p: Params, x: Array, dy: Array) -> dict[str, Array]:
    dw = np.einsum("cij,oijuv->couv", x, patches(over_y(p), dy))
    return {"dw": dw} | ({"db": dy.sum((1, 2))} if p.bias else {})


def input_grad(p: Params, w: Array, dy: Array) -> dict[str, Array]:
    return {"dx": np.einsum("couv,oijuv->cij", w, patches(over_y(p), dy))}


OPS = [
    BuiltInOp(
        "conv2d_transposed",
        [
            Param("cin", 4, per_core=True, help="input channels"),
            Param("cout", 8, per_core=True, help="output channels"),
            *(*window.IMAGE, window.KERNEL, window.STRIDE, window.PAD),
            switch("bias", "add b, and compute db"),
        ],
        shapes,
        Step(forward, terms=lambda p: p.cin * math.prod(p.k) + p.bias),
        Step(weight_grad, terms=lambda p: max(p.h * p.w, p.bias * math.prod(output_size(p)))),
        Step(input_grad, terms=lambda p: p.cout * math.prod(p.k)),
        macs=lambda p: p.cin * p.cout * math.prod(p.k) * p.h * p.w,
        summary="transposed 2D convolution",
        presets=[
            "cin=2 cout=3 h=3 w=4 k=3 stride=2 pad=1",
            "cin=3 cout=2 h=2 w=3 k=2,3 bias=1",
            "cin=2 cout=3 h=3 w=2 k=1,2 stride=3 bias=1",  # some outputs get no input
            "cin=2 cout=2 h=4 w=3 k=3,2 stride=2,3 pad=2,0,1,3",
        ],
        typical=[
            "k=2 stride=2 pad=0",
            "k=3 stride=1 pad=1",
            "k=3 stride=2 pad=1,0,1,0",
            "k=4 stride=2 pad=1",
        ],
        boundaries=window.boundaries(),
    )
]
