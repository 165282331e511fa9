"""The error bound of a sum of products. docs/numerics.md gives the reasons."""

import math
from typing import Any

import numpy as np

from pulp_sim.model.elements import format_of, is_half
from pulp_sim.model.values import Array


def rounding_bound(roundings: int | Array, magnitude: Array, dtype: np.dtype[Any]) -> Array:
    """How far `roundings` roundings, in any order, can move a sum whose terms add up to `magnitude`."""
    form = format_of(dtype)
    growth, underflow = roundings * form.unit, (roundings - 1) * form.smallest
    if not is_half(dtype):
        return np.asarray(growth / (1 - growth) * magnitude + underflow)
    # That form has no meaning past 1/unit terms. This one holds for any number (Jeannerod and Rump, 2013).
    return np.where(magnitude <= form.largest, growth * magnitude + underflow, np.inf)


def sums_exactly(total: Array, magnitude: Array, dtype: np.dtype[Any]) -> Array:
    """Where whole terms have only exact partial sums in a 16-bit type, even on top of one more input."""
    limit = format_of(dtype).exact_up_to
    return np.asarray((magnitude + np.abs(total)) / 2 + math.isqrt(limit) <= limit)
