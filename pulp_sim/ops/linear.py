"""The fully connected layer: y = w x + b, with w[cout, cin]."""

from typing import Any

import numpy as np

from pulp_sim.model.arguments import Interface
from pulp_sim.model.case import Params
from pulp_sim.model.values import Array
from pulp_sim.ops import layer
from pulp_sim.ops.op import Op
from pulp_sim.ops.param import Param, switch
from pulp_sim.ops.step import Step


def forward(p: Params, x: Array, w: Array, b: Array) -> dict[str, Array]:
    return {"y": w @ x + b if p.bias else w @ x}


def weight_grad(p: Params, x: Array, dy: Array) -> dict[str, Array]:
    return {"dw": np.outer(dy, x)} | ({"db": dy} if p.bias else {})


def arguments(p: Params, t: Any) -> Interface:
    return Interface(
        "Linear_args",
        input=layer.blob(t, "x", p.cin, 1, 1),
        coeff=layer.blob(t, "w", p.cin, 1, 1),
        output=layer.blob(t, "y", p.cout, 1, 1),
        bias=layer.bias_blob(p, t),
        use_biases=p.bias,
    )


OPS = [
    Op(
        "linear",
        [
            Param("cin", 32, high=72, per_core=True, help="inputs"),
            Param("cout", 16, high=72, per_core=True, help="outputs"),
            switch("bias", "add b, and compute db"),
        ],
        lambda p: {"x": p.cin, "w": (p.cout, p.cin), "y": p.cout} | ({"b": p.cout} if p.bias else {}),
        Step(forward, layer.layer_call("linear", "forward", arguments), lambda p: p.cin + p.bias),
        Step(weight_grad, layer.layer_call("linear", "weight_grad", arguments), 1),
        Step(
            lambda p, w, dy: {"dx": dy @ w},
            layer.layer_call("linear", "input_grad", arguments),
            lambda p: p.cout,
        ),
        macs=lambda p: p.cin * p.cout,
        summary="fully connected layer",
        presets=["cin=5 cout=3 bias=1", "cin=32 cout=10"],
        sources=["linear/linear.c", "matmul/mv.c"],
    )
]
