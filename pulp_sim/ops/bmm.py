"""Batched matmul, y[i] = x[i] w[i]. A batch of 1 on either side is broadcast."""

from pulp_sim.model.case import Params
from pulp_sim.model.values import Shape
from pulp_sim.ops.op import BuiltInOp
from pulp_sim.ops.param import Param, switch
from pulp_sim.ops.step import Step
from pulp_sim.support.errors import Error


def shapes(p: Params) -> dict[str, Shape]:
    if p.batch_a != p.batch_b and 1 not in (p.batch_a, p.batch_b):
        raise Error(f"batch_a={p.batch_a} and batch_b={p.batch_b} must be equal, or one of them 1")
    x, w = (p.batch_a, p.n, p.k), (p.batch_b, p.k, p.m)
    if p.same and x != w:
        raise Error("same=1 needs n, k and m equal, and batch_a equal to batch_b")
    return {"x": x, "y": (p.batch_b if p.batch_a == 1 else p.batch_a, p.n, p.m)} | (
        {} if p.same else {"w": w}
    )


OPS = [
    BuiltInOp(
        "bmm",
        [
            Param("n", 8, per_core=True, help="rows of x and y"),
            Param("k", 8, help="columns of x, rows of w"),
            Param("m", 8, per_core=True, help="columns of w and y"),
            Param("batch_a", 1, high=9, help="matrices in x"),
            Param("batch_b", 1, high=9, help="matrices in w"),
            switch("same", "x is passed as both operands"),
        ],
        shapes,
        Step(lambda p, x, w: {"y": x @ (x if p.same else w)}, terms=lambda p: p.k),
        macs=lambda p: max(p.batch_a, p.batch_b) * p.n * p.k * p.m,
        summary="batched matrix product",
        presets=[
            "n=3 k=2 m=5 batch_b=3",
            "n=3 k=2 m=5 batch_a=3",
            "n=3 k=2 m=5 batch_a=3 batch_b=3",
            "n=5 k=5 m=5 batch_a=2 batch_b=2 same=1",
        ],
    )
]
