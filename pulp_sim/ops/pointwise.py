"""1x1 convolution. The weights are [cout, cin] in CHW and [cin, cout] in HWC."""

import numpy as np

from pulp_sim.model.case import Params
from pulp_sim.model.values import Array, Shape
from pulp_sim.ops import window
from pulp_sim.ops.op import BuiltInOp
from pulp_sim.ops.param import LAYOUT, Param
from pulp_sim.ops.step import Step
from pulp_sim.ops.window import is_hwc


def shapes(p: Params) -> dict[str, Shape]:
    return {
        "x": window.image_shape(p, p.cin, p.h, p.w),
        "w": (p.cin, p.cout) if is_hwc(p) else (p.cout, p.cin),
        "y": window.image_shape(p, p.cout, p.h, p.w),
    }


def forward(p: Params, x: Array, w: Array) -> dict[str, Array]:
    return {"y": np.einsum("ijc,co->ijo" if is_hwc(p) else "cij,oc->oij", x, w)}


def weight_grad(p: Params, x: Array, dy: Array) -> dict[str, Array]:
    return {"dw": np.einsum("ijc,ijo->co" if is_hwc(p) else "cij,oij->oc", x, dy)}


def input_grad(p: Params, w: Array, dy: Array) -> dict[str, Array]:
    return {"dx": np.einsum("co,ijo->ijc" if is_hwc(p) else "oc,oij->cij", w, dy)}


OPS = [
    BuiltInOp(
        "pointwise",
        [
            Param("cin", 8, per_core=True, help="input channels"),
            Param("cout", 8, per_core=True, help="output channels"),
            *window.IMAGE,
            LAYOUT,
        ],
        shapes,
        Step(forward, terms=lambda p: p.cin),
        Step(weight_grad, terms=lambda p: p.h * p.w),
        Step(input_grad, terms=lambda p: p.cout),
        macs=lambda p: p.cin * p.cout * p.h * p.w,
        summary="1x1 convolution",
        presets=["cin=3 cout=2 h=2 w=3", "cin=8 cout=12 h=4 w=4"],
    )
]
