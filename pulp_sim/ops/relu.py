"""max(x, 0)."""

import numpy as np

from pulp_sim.model.case import Params
from pulp_sim.model.values import Array
from pulp_sim.numerics.expected import Expected
from pulp_sim.ops.op import BuiltInOp
from pulp_sim.ops.param import ELEMENTS
from pulp_sim.ops.step import Step


def with_some_zeros(x: Array) -> Array:
    return np.where(np.arange(x.size) % 7 == 5, np.zeros_like(x), x)


def nearest_gradient(p: Params, dx: Array, slack: Array | float, x: Array, dy: Array) -> Expected:
    """At x = 0 the gradient may be that of either side."""
    passes = (x > 0) | ((x == 0) & (np.abs(dx - dy) < np.abs(dx)))
    return Expected(np.where(passes, dy, 0), 0.0)


OPS = [
    BuiltInOp(
        "relu",
        [ELEMENTS],
        lambda p: {"x": p.n, "y": p.n},
        forward=Step(lambda p, x: {"y": np.maximum(x, 0)}, terms=0),
        input_grad=Step(lambda p, x, dy: {"dx": np.where(x > 0, dy, 0)}, terms=0, nearest=nearest_gradient),
        summary="rectified linear unit",
        presets=["n=37"],
        selectors=["x"],
        reshape_data={"x": with_some_zeros},
    )
]
