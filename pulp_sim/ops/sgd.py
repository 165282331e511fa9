"""One step of gradient descent, in place: y is w after it."""

from pulp_sim.ops.op import BuiltInOp
from pulp_sim.ops.param import Param
from pulp_sim.ops.step import Step

OPS = [
    BuiltInOp(
        "sgd",
        [Param("n", 256, high=200, per_core=True, help="weights")],
        lambda p: {"w": p.n, "rate": 1, "y": p.n},
        Step(
            lambda p, w, dw, rate: {"y": w - rate * dw},
            terms=2,
            magnitude=lambda p, w, dw, rate: {"y": w + rate * dw},
        ),
        macs=lambda p: p.n,
        summary="w - rate * dw, in place",
        presets=["n=37"],
        overwritable=(),
    )
]
