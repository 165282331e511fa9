"""Matrix times vector, y[n] = w[n,k] x[k]. Its gradients are an outer product and a transposed product."""

from typing import Any

import numpy as np

from pulp_sim.model.arguments import Call
from pulp_sim.model.case import Params
from pulp_sim.model.elements import HALVES
from pulp_sim.ops.op import Op
from pulp_sim.ops.param import Param
from pulp_sim.ops.step import Binding, Step


def call(function: str, *tensors: str) -> Binding:
    def bind(p: Params, t: Any) -> Call:
        name = function if p.dtype in HALVES else f"{function}_{p.dtype}"
        return Call(name, *(getattr(t, tensor) for tensor in tensors), p.n, p.k, team=True)

    return bind


OPS = [
    Op(
        "mv",
        [
            Param("n", 32, high=72, per_core=True, help="rows"),
            Param("k", 32, high=72, per_core=True, help="columns"),
            Param(
                "dtype",
                "float32",
                choices=("float32", "float64", *HALVES),
                optional=HALVES,
                help="of every tensor",
            ),
        ],
        lambda p: {"w": (p.n, p.k), "x": p.k, "y": p.n},
        Step(lambda p, w, x: {"y": w @ x}, call("mv", "w", "x", "y"), lambda p: p.k),
        Step(lambda p, dy, x: {"dw": np.outer(dy, x)}, call("mv_outer", "dy", "x", "dw"), 1),
        Step(lambda p, w, dy: {"dx": dy @ w}, call("mv_transposed", "w", "dy", "dx"), lambda p: p.n),
        macs=lambda p: p.n * p.k,
        summary="matrix times vector",
        presets=["n=5 k=3", "n=5 k=3 dtype=float64", "n=17 k=12", "n=9 k=10 dtype=float64"],
        sources=["matmul/mv.c"],
    )
]
