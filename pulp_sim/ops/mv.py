"""Matrix times vector, y[n] = w[n,k] x[k]. Its gradients are an outer product and a transposed product."""

import numpy as np

from pulp_sim.model.elements import HALVES
from pulp_sim.ops.op import BuiltInOp
from pulp_sim.ops.param import Param
from pulp_sim.ops.step import Step

OPS = [
    BuiltInOp(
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
        Step(lambda p, w, x: {"y": w @ x}, terms=lambda p: p.k),
        Step(lambda p, dy, x: {"dw": np.outer(dy, x)}, terms=1),
        Step(lambda p, w, dy: {"dx": dy @ w}, terms=lambda p: p.n),
        macs=lambda p: p.n * p.k,
        summary="matrix times vector",
        presets=["n=5 k=3", "n=5 k=3 dtype=float64", "n=17 k=12", "n=9 k=10 dtype=float64"],
    )
]
