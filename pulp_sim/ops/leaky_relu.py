"""x where it is positive, and slope * x elsewhere."""

import numpy as np

from pulp_sim.model.case import Params
from pulp_sim.model.elements import element_type, format_of
from pulp_sim.model.values import Array
from pulp_sim.numerics.expected import Expected
from pulp_sim.ops.op import BuiltInOp
from pulp_sim.ops.param import ELEMENTS, Param
from pulp_sim.ops.relu import with_some_zeros
from pulp_sim.ops.step import DERIVED, Step


def nearest_gradient(p: Params, dx: Array, slack: Array | float, x: Array, dy: Array) -> Expected:
    """At x = 0 the gradient may be that of either side."""
    passes = (x > 0) | ((x == 0) & (np.abs(dx - dy) < np.abs(dx - p.slope * dy)))
    values, form = np.where(passes, dy, p.slope * dy), format_of(element_type(p.dtype))
    return Expected(
        values,
        form.unit * np.abs(values)
        + ~passes * 3 * (form.unit * np.abs(values) + form.smallest * (1 + np.abs(dy))),
    )


OPS = [
    BuiltInOp(
        "leaky_relu",
        [ELEMENTS, Param("slope", 0.01, help="below zero")],
        lambda p: {"x": p.n, "y": p.n},
        forward=Step(lambda p, x: {"y": x.where(x > 0, p.slope * x)}, bound=DERIVED),
        input_grad=Step(
            lambda p, x, dy: {"dx": dy.where(x > 0, p.slope * dy)}, bound=DERIVED, nearest=nearest_gradient
        ),
        summary="leaky rectified linear unit",
        presets=["n=37"],
        reshape_data={"x": with_some_zeros},
    )
]
