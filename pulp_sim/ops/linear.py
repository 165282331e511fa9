"""The fully connected layer: y = w x + b, with w[cout, cin]."""

import numpy as np

from pulp_sim.model.case import Params
from pulp_sim.model.values import Array
from pulp_sim.ops.op import BuiltInOp
from pulp_sim.ops.param import Param, switch
from pulp_sim.ops.step import Step


def forward(p: Params, x: Array, w: Array, b: Array) -> dict[str, Array]:
    return {"y": w @ x + b if p.bias else w @ x}


def weight_grad(p: Params, x: Array, dy: Array) -> dict[str, Array]:
    return {"dw": np.outer(dy, x)} | ({"db": dy} if p.bias else {})


OPS = [
    BuiltInOp(
        "linear",
        [
            Param("cin", 32, high=72, per_core=True, help="inputs"),
            Param("cout", 16, high=72, per_core=True, help="outputs"),
            switch("bias", "add b, and compute db"),
        ],
        lambda p: {"x": p.cin, "w": (p.cout, p.cin), "y": p.cout} | ({"b": p.cout} if p.bias else {}),
        Step(forward, terms=lambda p: p.cin + p.bias),
        Step(weight_grad, terms=1),
        Step(lambda p, w, dy: {"dx": dy @ w}, terms=lambda p: p.cout),
        macs=lambda p: p.cin * p.cout,
        summary="fully connected layer",
        presets=["cin=5 cout=3 bias=1", "cin=32 cout=10"],
    )
]
