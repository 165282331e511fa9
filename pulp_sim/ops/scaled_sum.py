"""y = sum of w[i] x[i]. The rows of x are separate tensors to the kernel."""

from typing import Any

from pulp_sim.model.arguments import Call, In, InOut
from pulp_sim.model.case import Params
from pulp_sim.model.values import Shape
from pulp_sim.ops.op import Op
from pulp_sim.ops.param import Param, switch
from pulp_sim.ops.step import Step
from pulp_sim.support.errors import Error

PASS = 4  # SUM_PASS in c_kernels/elementwise/sum.c: the most inputs that one pass takes


def call(p: Params, t: Any) -> Call:
    rows: list[In | InOut] = [In(row, name=f"x{number}") for number, row in enumerate(t.x.data)]
    if p.inplace:
        rows[0] = InOut(t.x.data[0], name="y")
    return Call("scaled_sum", rows, t.w, p.inputs, rows[0] if p.inplace else t.y, p.n, team=True)


def shapes(p: Params) -> dict[str, int | Shape]:
    if not p.inputs:
        raise Error("a sum needs inputs of at least 1")
    return {"x": (p.inputs, p.n), "w": p.inputs, "y": p.n}


OPS = [
    Op(
        "sum",
        [
            Param("n", 64, high=72, per_core=True, help="elements of each tensor"),
            Param("inputs", 3, high=4 * PASS + 1, grows=False, help="tensors to add"),
            switch("inplace", "the result overwrites the first input"),
        ],
        shapes,
        Step(lambda p, x, w: {"y": w @ x}, call, lambda p: p.inputs),
        macs=lambda p: p.inputs * p.n,
        summary="scaled sum of tensors",
        presets=[
            f"n=11 inputs={passes * PASS + extra} inplace={inplace}"
            for passes in (1, 2, 3)
            for extra in (-1, 0, 1)
            for inplace in (0, 1)
        ],
        sources=["elementwise/sum.c"],
    )
]
