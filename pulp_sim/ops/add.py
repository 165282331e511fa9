"""y = x + b, as at the end of a residual connection. Its gradient goes to both."""

from pulp_sim.ops.extremes import Extreme, logits
from pulp_sim.ops.op import BuiltInOp
from pulp_sim.ops.param import ELEMENTS
from pulp_sim.ops.step import Step

OPS = [
    BuiltInOp(
        "add",
        [ELEMENTS],
        lambda p: {"x": p.n, "b": p.n, "y": p.n},
        forward=Step(lambda p, x, b: {"y": x + b}, terms=1),
        input_grad=Step(lambda p, dy: {"dx": dy, "db": dy}, terms=0),
        summary="sum of two tensors",
        presets=["n=37"],
        extremes={kind: Extreme({"b": logits}, ["forward"]) for kind in ("masked", "infinite")},
        overwritable=["x", "b", "dy"],
    )
]
