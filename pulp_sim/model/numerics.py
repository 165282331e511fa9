"""Test data, and the rule that says when a result is right. docs/numerics.md gives the reasons."""

import hashlib
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pulp_sim.support.text import plural

Array = NDArray[Any]
Shape = tuple[int, ...]

# Fills outputs, heap blocks and red zones. It is a signalling NaN, which no arithmetic produces,
# and as an address it lies outside every memory.
POISON = 0x7FA5A5A5


def random_words(key: str, count: int) -> NDArray[np.uint32]:
    """SHAKE-128 of the key: a stream that no release of numpy or Python can change."""
    return np.frombuffer(hashlib.shake_128(key.encode()).digest(4 * count), "<u4")


def _signed(magnitudes: Array, words: Array, shape: Shape, dtype: np.dtype[Any]) -> Array:
    return np.where(words & 1, -magnitudes, magnitudes).astype(dtype).reshape(shape)


def exact_data(key: str, shape: Shape, dtype: np.dtype[Any], terms: int) -> Array:
    """Non-zero integers so small that any sum of `terms` products of two is exact in float32."""
    words = random_words(key, math.prod(shape))
    largest = max(1, math.isqrt((1 << 24) // terms))
    return _signed((words >> 1) % largest + 1.0, words, shape, dtype)


def real_data(key: str, shape: Shape, dtype: np.dtype[Any]) -> Array:
    """Magnitudes in [1, 2) with random signs."""
    words = random_words(key, math.prod(shape))
    # 26 bits are more than a float keeps, yet few enough that a long double sums the products exactly.
    bits = 23 if dtype == np.float32 else 26
    return _signed(1.0 + (words >> (32 - bits)) / (1 << bits), words, shape, dtype)


def distinct_data(key: str, shape: Shape, dtype: np.dtype[Any], whole: bool) -> Array:
    """Values that are all different, so that a misplaced one shows: integers, or full mantissas."""
    count = math.prod(shape)
    words = random_words(key, count)
    ranks = np.argsort(words, kind="stable")
    if whole:
        return _signed(ranks + 1.0, words, shape, dtype)
    spacing = max(1, (1 << 23) // count)
    patterns = (0x3F80_0000 + ranks * spacing + (words >> 1) % spacing).astype(np.uint32)
    return _signed(patterns.view(np.float32), words, shape, dtype)


def rounding_bound(roundings: int, magnitude: Array, dtype: np.dtype[Any]) -> Array:
    """How far `roundings` roundings, in any order, can move a sum whose terms add up to `magnitude`."""
    limits = np.finfo(dtype)
    growth = roundings * float(limits.eps) / 2
    bound: Array = growth / (1 - growth) * magnitude + (roundings - 1) * float(limits.smallest_subnormal)
    return bound


class Mismatch(NamedTuple):
    first: int  # the flat index of the first wrong element
    message: str


@dataclass(frozen=True)
class Expected:
    """An output of a golden model. With no bound it must be met bit for bit."""

    values: Array
    bound: Array | float | None

    def mismatch(self, name: str, actual: Array) -> "Mismatch | None":
        with np.errstate(invalid="ignore", over="ignore"):
            if self.bound is None:
                bits = f"u{actual.itemsize}"
                wrong = actual.view(bits) != self.values.astype(actual.dtype).view(bits)
            else:
                wrong = ~(np.abs(actual - self.values) <= self.bound)  # so that NaN is wrong
        if not wrong.any():
            return None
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
