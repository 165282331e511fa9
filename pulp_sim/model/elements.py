"""The element types of tensors, and what is known of each."""

import functools
import math
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from pulp_sim.support.errors import Error, unknown

DType = np.dtype[Any]


@dataclass(frozen=True)
class Format:
    c_name: str
    digits: int  # of the significand, with its leading one
    lowest_exponent: int  # of a normal number
    has_any_range: bool = False  # for a bound that does not excuse an overflow

    @functools.cached_property
    def unit(self) -> float:
        """The largest relative error of one rounding."""
        return 2.0**-self.digits

    @functools.cached_property
    def smallest(self) -> float:
        """The smallest subnormal number."""
        return 2.0 ** (self.lowest_exponent - self.digits + 1)

    @functools.cached_property
    def smallest_normal(self) -> float:
        return 2.0**self.lowest_exponent

    @functools.cached_property
    def largest(self) -> float:
        return math.inf if self.has_any_range else (2 - 2 * self.unit) * 2.0 ** (1 - self.lowest_exponent)

    @functools.cached_property
    def exact_up_to(self) -> int:
        """Every integer up to this one has an exact form."""
        return 1 << self.digits


FORMATS = {
    "float32": Format("float", 24, -126),
    "float64": Format("double", 53, -1022),
    "float16": Format("float16", 11, -14),
    "bfloat16": Format("float16alt", 8, -126),
}
HALVES = "float16", "bfloat16"
INTEGERS = tuple(f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u"))


@functools.cache
def element_type(name: str) -> DType:
    if name not in FORMATS and name not in INTEGERS:
        raise Error(unknown("element type", name, [*FORMATS, *INTEGERS]))
    if name == "bfloat16":
        import ml_dtypes  # only now, since it would slow every start

        return cast(DType, np.dtype(ml_dtypes.bfloat16))
    return np.dtype(name)


@functools.cache  # numpy works out a type's name anew each time
def format_of(dtype: DType) -> Format:
    return FORMATS[dtype.name]


@functools.cache
def is_half(dtype: DType) -> bool:
    return dtype.name in HALVES


def is_integer(dtype: DType) -> bool:
    return dtype.kind in "iu"


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or is_half(dtype)


def c_type(dtype: DType) -> str:
    return f"{dtype.name}_t" if is_integer(dtype) else format_of(dtype).c_name
