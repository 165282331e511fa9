"""max(x, 0)."""

import numpy as np

from pulp_sim.model.case import Params
from pulp_sim.model.values import Array
from pulp_sim.numerics.expected import Expected
from pulp_sim.ops.extremes import masks, saturating
from pulp_sim.ops.op import BuiltInOp
from pulp_sim.ops.param import ELEMENTS
from pulp_sim.ops.step import Step


def with_some_zeros(x: Array) -> Array:
    return np.where(np.arange(x.size) % 7 == 5, np.zeros_like(x), x)


def between(dx: Array, one_side: Array, other_side: Array) -> Array:
    """At a kink, the gradient may be that of either side, or anything between them."""
    low, high = np.minimum(one_side, other_side), np.maximum(one_side, other_side)
    return np.asarray(np.clip(np.where(np.isnan(dx), one_side, dx), low, high))


def nearest_gradient(p: Params, dx: Array, slack: Array | float, x: Array, dy: Array) -> Expected:
    return Expected(np.where(x == 0, between(dx, np.zeros_like(dy), dy), np.where(x > 0, dy, 0)), 0.0)


OPS = [
    BuiltInOp(
        "relu",
        [ELEMENTS],
        lambda p: {"x": p.n, "y": p.n},
        forward=Step(lambda p, x: {"y": np.maximum(x, 0)}, terms=0),
        input_grad=Step(lambda p, x, dy: {"dx": np.where(x > 0, dy, 0)}, terms=0, nearest=nearest_gradient),
        summary="rectified linear unit",
        presets=["n=37"],
        overwritable=["x", "dy"],
        extremes=masks({"x": saturating}),
        selectors=["x"],
        reshape_data={"x": with_some_zeros},
    )
]
