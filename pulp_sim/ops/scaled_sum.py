"""y = sum of w[i] x[i]. The rows of x are separate tensors to the kernel."""

from pulp_sim.model.case import Params
from pulp_sim.model.values import Shape
from pulp_sim.ops.op import BuiltInOp
from pulp_sim.ops.param import Param, switch
from pulp_sim.ops.step import Step
from pulp_sim.support.errors import Error

PASS = 4  # the most inputs that the built-in kernel takes in one pass


def shapes(p: Params) -> dict[str, int | Shape]:
    if not p.inputs:
        raise Error("a sum needs inputs of at least 1")
    return {"x": (p.inputs, p.n), "w": p.inputs, "y": p.n}


OPS = [
    BuiltInOp(
        "sum",
        [
            Param("n", 64, high=72, per_core=True, help="elements of each tensor"),
            Param("inputs", 3, high=4 * PASS + 1, far=70, grows=False, help="tensors to add"),
            switch("inplace", "the result overwrites the first input"),
        ],
        shapes,
        Step(lambda p, x, w: {"y": w @ x}, terms=lambda p: p.inputs),
        macs=lambda p: p.inputs * p.n,
        summary="scaled sum of tensors",
        presets=[
            f"n=11 inputs={passes * PASS + extra} inplace={inplace}"
            for passes in (1, 2, 3)
            for extra in (-1, 0, 1)
            for inplace in (0, 1)
        ],
    )
]
