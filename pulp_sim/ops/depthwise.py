"""Depthwise convolution: each channel has its own kernel. The weights are [c, kh, kw] in both layouts."""

import math

import numpy as np

from pulp_sim.model.case import Params
from pulp_sim.model.values import Array, Shape
from pulp_sim.ops import window
from pulp_sim.ops.op import BuiltInOp
from pulp_sim.ops.param import LAYOUT, Param, implementation
from pulp_sim.ops.step import Step
from pulp_sim.ops.tiled import BUDGET, tiled_in_l2
from pulp_sim.ops.window import from_chw, output_size, patches, scatter, to_chw


def shapes(p: Params) -> dict[str, Shape]:
    return {
        "x": window.image_shape(p, p.c, p.h, p.w),
        "w": (p.c, *p.k),
        "y": window.image_shape(p, p.c, *output_size(p)),
    }


def forward(p: Params, x: Array, w: Array) -> dict[str, Array]:
    return {"y": from_chw(p, np.einsum("cijuv,cuv->cij", patches(p, x), w))}


def weight_grad(p: Params, x: Array, dy: Array) -> dict[str, Array]:
    return {"dw": np.einsum("cijuv,cij->cuv", patches(p, x), to_chw(p, dy))}


def input_grad(p: Params, w: Array, dy: Array) -> dict[str, Array]:
    return {"dx": scatter(p, np.einsum("cuv,cij->cijuv", w, to_chw(p, dy)))}


OPS = [
    BuiltInOp(
        "depthwise",
        [
            Param("c", 8, per_core=True, help="channels"),
            *(*window.IMAGE, window.KERNEL, window.STRIDE, window.PAD, LAYOUT),
            implementation("plain", "tiled", "guarded"),
            BUDGET,
            window.DILATION,
        ],
        shapes,
        Step(forward, terms=lambda p: math.prod(p.k)),
        Step(weight_grad, terms=lambda p: math.prod(output_size(p))),
        Step(input_grad, terms=lambda p: math.prod(p.k)),
        macs=lambda p: p.c * math.prod(p.k) * math.prod(output_size(p)),
        summary="depthwise convolution",
        presets=[f"c=3 {shape}" for shape in window.AWKWARD_WINDOWS],
        typical=window.TYPICAL_WINDOWS,
        conditions=window.CONDITIONS,
        boundaries=window.boundaries(),
        variants=["", "impl=plain", "impl=guarded", "impl=tiled"],
        in_l2=tiled_in_l2,
    )
]
