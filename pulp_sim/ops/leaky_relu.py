"""x where it is positive, and slope * x elsewhere."""

import numpy as np

from pulp_sim.model.case import Params
from pulp_sim.model.elements import element_type, format_of
from pulp_sim.model.values import Array
from pulp_sim.numerics.expected import Expected
from pulp_sim.ops.extremes import masks, saturating
from pulp_sim.ops.op import BuiltInOp
from pulp_sim.ops.param import ELEMENTS, Param
from pulp_sim.ops.relu import between, with_some_zeros
from pulp_sim.ops.step import DERIVED, Step


def nearest_gradient(p: Params, dx: Array, slack: Array | float, x: Array, dy: Array) -> Expected:
    values = np.where(x == 0, between(dx, p.slope * dy, dy), np.where(x > 0, dy, p.slope * dy))
    passes, form = (x >= 0) & (values == dy), format_of(element_type(p.dtype))
    return Expected(
        values,
        form.unit * np.abs(values)
        + ~passes * 3 * (form.unit * np.abs(values) + form.smallest * (1 + np.abs(dy))),
    )


OPS = [
    BuiltInOp(
        "leaky_relu",
        [ELEMENTS, Param("slope", 0.01, others=(0.25, 0.0, 1.0, 1.5, 4.0, -0.5), help="below zero")],
        lambda p: {"x": p.n, "y": p.n},
        forward=Step(lambda p, x: {"y": x.where(x > 0, p.slope * x)}, bound=DERIVED),
        input_grad=Step(
            lambda p, x, dy: {"dx": dy.where(x > 0, p.slope * dy)}, bound=DERIVED, nearest=nearest_gradient
        ),
        summary="leaky rectified linear unit",
        presets=["n=37"],
        overwritable=["x", "dy"],
        extremes=masks({"x": saturating}),
        reshape_data={"x": with_some_zeros},
    )
]
