"""One step of gradient descent, in place: y is w after it."""

from pulp_sim.model.arguments import Call, InOut
from pulp_sim.ops.op import Op
from pulp_sim.ops.param import Param
from pulp_sim.ops.step import Step

OPS = [
    Op(
        "sgd",
        [Param("n", 256, high=200, per_core=True, help="weights")],
        lambda p: {"w": p.n, "rate": 1, "y": p.n},
        Step(
            lambda p, w, dw, rate: {"y": w - rate * dw},
            lambda p, t: Call("sgd", InOut(t.w.data, name="y"), t.dw, float(t.rate.data[0]), p.n, team=True),
            terms=2,
            magnitude=lambda p, w, dw, rate: {"y": w + rate * dw},
        ),
        macs=lambda p: p.n,
        summary="w - rate * dw, in place",
        presets=["n=37"],
        sources=["elementwise/sgd.c"],
    )
]
