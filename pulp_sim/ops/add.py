"""y = x + b, as at the end of a residual connection. Its gradient goes to both."""

from pulp_sim.ops.layer import plain_call
from pulp_sim.ops.op import Op
from pulp_sim.ops.param import ELEMENTS
from pulp_sim.ops.step import Step

OPS = [
    Op(
        "add",
        [ELEMENTS],
        lambda p: {"x": p.n, "b": p.n, "y": p.n},
        forward=Step(lambda p, x, b: {"y": x + b}, plain_call("add", "x", "b", "y", "n"), terms=1),
        input_grad=Step(
            lambda p, dy: {"dx": dy, "db": dy}, plain_call("add_input_grad", "dy", "dx", "db", "n"), terms=0
        ),
        summary="sum of two tensors",
        presets=["n=37"],
        sources=["elementwise/add.c"],
    )
]
