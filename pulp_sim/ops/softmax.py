"""Softmax over each row."""

from typing import Any

import numpy as np

from pulp_sim.ops.extremes import logits, masks
from pulp_sim.ops.op import BuiltInOp, Sparse
from pulp_sim.ops.param import ROWS
from pulp_sim.ops.step import DERIVED, Step

ABSENT_LOGIT = -16.0  # its exponential is too small to count in a 16-bit sum


def softmax(x: Any) -> Any:
    powers = np.exp(x - x.max(-1, keepdims=True).at_most(0))  # an error in the shift changes nothing
    shares = powers / powers.sum(-1, keepdims=True)
    # No term is larger than the sum, so a share lies between 0 and 1 unless x has overflowed.
    return shares.at_most(np.where(np.isinf(x.error).any(-1, keepdims=True), np.inf, 1 + 4 * x.form.unit))


def softmax_gradient(y: Any, dy: Any) -> Any:
    return y * (dy - (dy * y).sum(-1, keepdims=True))


OPS = [
    BuiltInOp(
        "softmax",
        ROWS,
        lambda p: {"x": (p.rows, p.n), "y": (p.rows, p.n)},
        forward=Step(lambda p, x: {"y": softmax(x)}, bound=DERIVED),
        input_grad=Step(lambda p, x, dy: {"dx": softmax_gradient(softmax(x), dy)}, bound=DERIVED),
        valid=lambda p: p.n > 0,
        summary="softmax over the last axis",
        presets=["rows=3 n=7"],
        exact_below={"x": 5},
        extremes=masks({"x": logits}),
        sparse=Sparse(["x"], lambda p: p.n, {"x": ABSENT_LOGIT}),
        other_operations=lambda p: 10 * p.rows * p.n,
    )
]
