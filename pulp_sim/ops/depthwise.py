"""Depthwise convolution: each channel has its own kernel. The weights are [c, kh, kw] in both layouts."""

import math
from typing import Any

import numpy as np

from pulp_sim.model.arguments import Interface
from pulp_sim.model.case import Params
from pulp_sim.model.values import Array, Shape
from pulp_sim.ops import layer, window
from pulp_sim.ops.op import Op
from pulp_sim.ops.param import LAYOUT, Param, implementation
from pulp_sim.ops.step import Step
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


def arguments(p: Params, t: Any) -> Interface:
    return Interface(
        "DepthWise_Conv_args",
        input=layer.blob(t, "x", p.c, p.h, p.w),
        coeff=layer.blob(t, "w", p.c, *p.k),
        output=layer.blob(t, "y", p.c, *output_size(p)),
        **layer.window_fields(p),
        **layer.implementation_fields(p, t),
    )


def call(step: str) -> Any:
    return layer.layer_call("conv_dw", step, arguments)


OPS = [
    Op(
        "depthwise",
        [
            Param("c", 8, per_core=True, help="channels"),
            *(*window.IMAGE, window.KERNEL, window.STRIDE, window.PAD, LAYOUT),
            implementation("plain", "tiled", "guarded"),
            layer.BUDGET,
            window.DILATION,
        ],
        shapes,
        Step(forward, call("forward"), lambda p: math.prod(p.k)),
        Step(weight_grad, call("weight_grad"), lambda p: math.prod(output_size(p))),
        Step(input_grad, call("input_grad"), lambda p: math.prod(p.k)),
        macs=lambda p: p.c * math.prod(p.k) * math.prod(output_size(p)),
        summary="depthwise convolution",
        presets=[f"c=3 {shape}" for shape in window.AWKWARD_WINDOWS],
        typical=window.TYPICAL_WINDOWS,
        conditions=window.CONDITIONS,
        boundaries=window.boundaries(),
        variants=["", "impl=plain", "impl=guarded", "impl=tiled"],
        sources=[
            "depthwise/*.c",
            "sliding/*.c",
            "common/conv.c",
            "common/conv_fork.c",
            "common/conv_tiled.c",
            *layer.TILING_SOURCES,
        ],
        in_l2=layer.tiled_in_l2,
    )
]
