"""The rule that says when a result is right. docs/numerics.md gives the reasons."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pulp_sim.support.text import plural

Array = NDArray[Any]
Shape = tuple[int, ...]

# Fills outputs, heap blocks and red zones. It is a signalling NaN, which no arithmetic produces,
# and as an address it lies outside every memory.
POISON = 0x7FA5A5A5


def rounding_bound(roundings: int, magnitude: Array, dtype: np.dtype[Any]) -> Array:
    """How far `roundings` roundings, in any order, can move a sum whose terms add up to `magnitude`."""
    limits = np.finfo(dtype)
    growth = roundings * float(limits.eps) / 2
    bound: Array = growth / (1 - growth) * magnitude + (roundings - 1) * float(limits.smallest_subnormal)
    return bound


class Mismatch(NamedTuple):
    first: int  # the flat index of the first wrong element
    message: str


class Tolerance(NamedTuple):
    """What a kernel that approximates on purpose may be off by, on top of the rounding bound."""

    rtol: float = 0.0
    atol: float = 0.0


class Deviation(NamedTuple):
    """The largest errors seen. They need not be of the same element."""

    absolute: float
    relative: float

    def joined(self, other: "Deviation | None") -> "Deviation":
        return Deviation(*map(max, self, other)) if other else self


@dataclass(frozen=True)
class Expected:
    """An output of a golden model. With no bound it must be met bit for bit.

    If the mathematics allows several answers, `nearest(actual, slack)` gives the one that a kernel came
    closest to, where each element may be off by `slack` more than its bound.
    """

    values: Array
    bound: Array | float | None
    nearest: "Callable[[Array, Array | float], Expected] | None" = None

    def widened(self, slack: Array | float, start: Array | float = 0.0) -> "Expected":
        """With a wider bound, for a kernel that adds its result to `start`."""
        own, choose = 0.0 if self.bound is None else self.bound, self.nearest

        def nearest(actual: Array, more: Array | float) -> Expected:
            assert choose
            return choose(actual - start, slack + more).widened(slack, start)

        return Expected(self.values + start, own + slack, nearest if choose else None)

    def for_answer(self, actual: Array) -> "Expected":
        """The right answer that `actual` should be compared with."""
        if self.nearest and self._wrong(actual).any():
            with np.errstate(invalid="ignore", over="ignore"):
                return self.nearest(actual.astype(self.values.dtype), 0.0)
        return self

    def deviation(self, actual: Array) -> Deviation:
        with np.errstate(all="ignore"):
            errors = np.abs(actual - self.values)
            both = errors, errors / np.abs(self.values)
        return Deviation(*(float(each[np.isfinite(each)].max(initial=0)) for each in both))

    def _wrong(self, actual: Array) -> Array:
        with np.errstate(invalid="ignore", over="ignore"):
            if self.bound is None:
                bits = f"u{actual.itemsize}"
                return np.asarray(actual.view(bits) != self.values.astype(actual.dtype).view(bits))
            return np.asarray(~(np.abs(actual - self.values) <= self.bound))  # so that NaN is wrong

    def mismatch(self, name: str, actual: Array) -> "Mismatch | None":
        if not (wrong := self._wrong(actual)).any():
            return None
        if self.nearest:
            return replace(self.for_answer(actual), nearest=None).mismatch(name, actual)
        index = np.unravel_index(wrong.argmax(), wrong.shape)
        found = "still unwritten" if is_poison(actual)[index] else str(actual[index])
        bound = 0 if self.bound is None else np.broadcast_to(self.bound, wrong.shape)[index]
        return Mismatch(
            int(wrong.argmax()),
            f"{element(name, index)} is {found}, expected {actual.dtype.type(self.values[index])!s}"
            + (f" within {float(bound):.2g}" if bound else "")
            + f" ({wrong.sum():,} of {plural(wrong.size, 'element')} wrong)",
        )


def is_poison(values: Array) -> Array:
    words = np.ascontiguousarray(values).reshape(-1).view(np.uint32).reshape(*values.shape, -1)
    return np.asarray((words == POISON).all(axis=-1))


def element(name: str, index: tuple[Any, ...]) -> str:
    return f"{name}[{','.join(map(str, index))}]" if index else name
