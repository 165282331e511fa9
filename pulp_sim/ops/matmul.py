"""C[n,m] = A[n,k] B[k,m]. A is the tensor x, B is w, and C is y."""

from pulp_sim.ops.op import BuiltInOp
from pulp_sim.ops.param import Param, implementation, switch
from pulp_sim.ops.step import Step
from pulp_sim.ops.tiled import BUDGET, tiled_in_l2

OPS = [
    BuiltInOp(
        "matmul",
        [
            Param("n", 32, high=72, per_core=True, help="rows of A and C"),
            Param("k", 32, high=72, help="columns of A, rows of B"),
            Param("m", 32, high=72, per_core=True, help="columns of B and C"),
            switch("trans_b", "B is stored [m,k]"),
            implementation("plain", "tiled"),
            BUDGET,
        ],
        lambda p: {"x": (p.n, p.k), "w": (p.m, p.k) if p.trans_b else (p.k, p.m), "y": (p.n, p.m)},
        Step(lambda p, x, w: {"y": x @ (w.T if p.trans_b else w)}, terms=lambda p: p.k),
        macs=lambda p: p.n * p.k * p.m,
        summary="matrix product",
        presets=["n=5 k=3 m=6", "n=5 k=3 m=6 trans_b=1", "n=16 k=8 m=12", "n=13 k=7 m=11 trans_b=1"],
        variants=["", "impl=plain", "impl=tiled"],
        in_l2=tiled_in_l2,
    )
]
