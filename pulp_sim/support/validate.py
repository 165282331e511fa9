"""Checks on the arguments of the Python API, with messages that name the argument."""

import numbers
from typing import Any, TypeVar

from pulp_sim.support.errors import Error

T = TypeVar("T")

LARGEST = (1 << 63) - 1


def is_whole(value: object) -> bool:
    """True for Python's and numpy's integers, and for floats such as 1e6."""
    if type(value) is int:  # the common case, and much quicker to test
        return True
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and float(value).is_integer()


def whole_number(name: str, value: Any, low: int = 1, high: int = LARGEST) -> int:
    if not is_whole(value) or not low <= value <= high:
        limits = f"of at least {low:,}" if high == LARGEST else f"from {low:,} to {high:,}"
        raise Error(f"{name} must be a whole number {limits}, not {value!r:.40}")
    return int(value)


def instance(name: str, value: T, kind: Any, description: str) -> T:
    if not isinstance(value, kind):
        raise Error(f"{name} must be {description}, not {value!r:.40}")
    return value
