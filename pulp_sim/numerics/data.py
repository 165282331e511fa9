"""The kinds of test data. They use no library function, so that every machine draws the same."""

import functools
import hashlib
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pulp_sim.model.elements import format_of, is_half
from pulp_sim.model.values import Array, Shape

_GOLDEN_FRACTION = 0x9E37_79B9  # of 2^32; its multiples spread evenly, at nearly any stride
_WORD, _HALF_WORD = np.dtype("<u4"), np.dtype("<u2")
# A small tensor costs as much as its number of calls into numpy, so tables stand in for short formulas.
_BYTES = np.arange(256)
_SIGNS = np.where(_BYTES & 1, -1.0, 1.0)
_BELL_OFFSETS = _BYTES / 256 - 131070.5
_SCALES = np.ldexp(1.0, np.where(_BYTES & 32, 0, (_BYTES & 31) - 26))
_STARTS_RUN = _BYTES & 3 == 0


def random_words(key: str, count: int) -> NDArray[np.uint32]:
    """SHAKE-128 of the key: a stream that no release of numpy or Python can change."""
    return np.frombuffer(hashlib.shake_128(key.encode()).digest(4 * count), _WORD)


def _by_byte(table: Array, words: Array, byte: int = 0) -> Array:
    """For each word, the entry that one of its bytes picks. Byte 0 is the lowest."""
    return table.take(words.view(np.uint8)[byte::4])


def _signed(magnitudes: Array, words: Array, shape: Shape, dtype: np.dtype[Any]) -> Array:
    return np.asarray(magnitudes * _by_byte(_SIGNS, words), dtype).reshape(shape)


@functools.lru_cache(1024)
def _signed_integers(largest: int, dtype: np.dtype[Any]) -> Array:
    """1, -1, 2, -2 and so on."""
    return np.outer(np.arange(1.0, largest + 1), (1, -1)).ravel().astype(dtype)


def exact_data(key: str, shape: Shape, dtype: np.dtype[Any], terms: int) -> Array:
    """Non-zero integers so small that any sum of `terms` products of two is exact."""
    words = random_words(key, math.prod(shape))
    largest = max(1, math.isqrt(min(1 << 24, format_of(dtype).exact_up_to) // terms))
    return _signed_integers(largest, dtype).take(words % (2 * largest)).reshape(shape)


def real_data(key: str, shape: Shape, dtype: np.dtype[Any]) -> Array:
    """Magnitudes in [1, 2) with random signs."""
    words = random_words(key, math.prod(shape))
    # 26 bits are more than a float keeps, yet few enough that a long double sums the products exactly.
    bits = min(26, format_of(dtype).digits - 1)
    return _signed((words >> (32 - bits)) * 2.0**-bits + 1.0, words, shape, dtype)


def distinct_data(key: str, shape: Shape, dtype: np.dtype[Any], whole: bool) -> Array:
    """Values that are all different, so that a misplaced one shows: integers, or full mantissas."""
    count = math.prod(shape)
    words = random_words(key, count)
    ranks = np.argsort(words, kind="stable")
    if is_half(dtype):  # neighbouring bit patterns around that of 1, which a large tensor has to repeat
        one, span = int(np.ones((), dtype).view(np.uint16)), min(max(1, count), 1 << 14)
        return _signed((one - span // 2 + ranks % span).astype(np.uint16).view(dtype), words, shape, dtype)
    if whole:
        return _signed(ranks + 1.0, words, shape, dtype)
    spacing = max(1, (1 << 23) // max(1, count))
    patterns = (0x3F80_0000 + ranks * spacing + (words >> 1) % spacing).astype(np.uint32)
    return _signed(patterns.view(np.float32), words, shape, dtype)


def kept_terms(key: str, shape: Shape, seed: int, rounds: int, axes: Sequence[int] = ()) -> Array:
    """Which elements sparse data keeps: one in `rounds`, and both ends of `axes` or of the longest axis.

    They are spread evenly, and `rounds` consecutive seeds keep every element once.
    """
    start = int(random_words(key, 1)[0])
    places = (start + np.arange(math.prod(shape), dtype=np.uint64) * _GOLDEN_FRACTION) % (1 << 32)
    kept = (places * rounds >> 32 == seed % rounds).reshape(shape)
    if kept.size and shape:
        axes = axes or [shape.index(max(shape))]
        summed = np.moveaxis(kept, axes, range(len(axes)))
        summed[(0,) * len(axes)] = summed[(-1,) * len(axes)] = True
    return np.asarray(kept)


def integer_data(kind: str, key: str, name: str, seed: int, shape: Shape, dtype: np.dtype[Any]) -> Array:
    """Any value of the type; or a kind of training data, in steps of 1/16 and saturated at 8 bits."""
    if kind not in TRAINING_DATA:
        words = random_words(key, math.prod(shape)).astype(np.int64)
        return words.astype(np.int32 if dtype.kind == "i" else np.uint32).astype(dtype).reshape(shape)
    values, limits = training_data(kind, key, name, seed, shape, np.dtype(float)), np.iinfo(dtype)
    scaled = np.rint(16 * (values if limits.min else np.abs(values)))
    return np.asarray(np.clip(scaled, limits.min, limits.max).astype(dtype))


class Draw:
    """The random numbers of one tensor. Consecutive seeds go through its signs and outliers' places."""

    def __init__(self, key: str, name: str, seed: int, count: int, exponents: range) -> None:
        self._exponents = exponents
        words = random_words(key, 3 * count + 8)
        self.traits, self.spare = words[:8].tolist(), words[8 + 2 * count :]
        # The sum of four uniform numbers is close to a normal one. Here its deviation is 1.15.
        halves = words[8 : 8 + 2 * count].view(_HALF_WORD).astype(float)
        pairs = halves[: 2 * count] + halves[2 * count :]
        self.bell: Array = (pairs[::2] + pairs[1::2] + _by_byte(_BELL_OFFSETS, self.spare, 3)) * 2.0**-15
        self.count, self.sign, self.turn = count, (-1) ** ((seed + len(name)) % 2), seed // 2

    def large(self) -> float:
        exponent = self._exponents[self.traits[1] % len(self._exponents)]
        return float(self.sign * (1 + self.traits[0] / 2**32) * 2**exponent)


def _normal(draw: Draw) -> Array:
    return np.asarray(draw.bell * _by_byte(_SCALES, draw.spare))


def _zeros(draw: Draw) -> Array:
    if draw.traits[2] % 8 == 0:
        return np.zeros(draw.count)
    is_odd_run = np.logical_xor.accumulate(_by_byte(_STARTS_RUN, draw.spare))
    values = np.abs(draw.bell) if draw.traits[1] % 2 else draw.bell
    return np.where(is_odd_run, 0.0, values) if draw.traits[0] % 2 else np.where(is_odd_run, values, 0.0)


def _ties(draw: Draw) -> Array:
    options = [0.0, 0.0, 1.0, -1.0, 0.5, -0.5, 2.0, *draw.bell[:3].tolist()]
    palette = [options[trait % len(options)] for trait in draw.traits[1 : 2 + draw.traits[0] % 3]]
    return np.array(palette).take(draw.spare % len(palette))


def _outlier(draw: Draw) -> Array:
    place = (draw.count - 1, 0, draw.traits[2] % max(1, draw.count))[draw.turn % 3]
    draw.bell[place : place + 1] = draw.large()
    return draw.bell


class DataKind(NamedTuple):
    values: Callable[[Draw], Array]
    variations: int  # how many consecutive seeds it takes to see every form of it


# What training feeds a kernel. `exact` and `real` depend on the operator, so Op.data draws those.
TRAINING_DATA = {
    "normal": DataKind(_normal, 1),
    "zeros": DataKind(_zeros, 2),
    "ties": DataKind(_ties, 2),
    "one-sign": DataKind(lambda draw: draw.sign * np.abs(draw.bell), 2),
    "offset": DataKind(lambda draw: draw.large() + draw.bell, 2),
    "outlier": DataKind(_outlier, 6),
}


def training_data(
    kind: str, key: str, name: str, seed: int, shape: Shape, dtype: np.dtype[Any], large: range | None = None
) -> Array:
    """`large` holds the exponents of offsets and outliers. They overflow expf, but no sum of products."""
    exponents = range(4, 8) if is_half(dtype) else large or range(7, 15)
    draw = Draw(key, name, seed, math.prod(shape), exponents)
    return TRAINING_DATA[kind].values(draw).astype(dtype).reshape(shape)
