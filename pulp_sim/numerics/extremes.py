"""Data at the edge of what a type can hold. Each operator says which of these its inputs can have."""

import math

import numpy as np

from pulp_sim.model.elements import DType, format_of, is_integer
from pulp_sim.model.values import Array, Shape
from pulp_sim.numerics.data import Draw, random_words

_MASKS = 1e9, 1e4, 1e7, 1e9, 1e10  # the last is past any 32-bit integer
_HALF_MASKS = 1e4, 1e3, 3e4


def mask_for(seed: int, dtype: DType, *, is_infinite: bool) -> float:
    masks = _MASKS if format_of(dtype).largest > max(_MASKS) else _HALF_MASKS
    return -math.inf if is_infinite else -masks[seed // 4 % len(masks)]


def hidden_places(key: str, seed: int, shape: Shape) -> Array:
    """In each row the start, the end, or any elements, as padding and causal masks do. One always stays."""
    length, rows = shape[-1] if shape else 1, math.prod(shape[:-1])
    words = random_words(f"{key} hidden", rows * (length + 1)).reshape(rows, length + 1)
    kept, places = words[:, :1] % max(1, length), np.arange(length)
    hidden = (places < kept, places > kept, (words[:, 1:] % 2 == 0) & (places != kept))[seed % 3]
    return np.asarray(hidden).reshape(shape)


def _bell(key: str, seed: int, shape: Shape) -> Array:
    return Draw(key, "", seed, math.prod(shape), range(1)).bell.reshape(shape)


def masked(key: str, seed: int, shape: Shape, mask: float) -> Array:
    return np.where(hidden_places(key, seed, shape), mask, _bell(key, seed, shape))


def saturating(key: str, seed: int, shape: Shape, mask: float) -> Array:
    """About half of the elements are as large as the mask, with either sign."""
    bell = _bell(key, seed, shape)
    is_huge = random_words(f"{key} huge", bell.size).reshape(shape) % 2 == 0
    return np.where(is_huge, np.copysign(mask, bell), bell)


def large_squares(key: str, seed: int, shape: Shape) -> Array:
    """The square of any difference of two fits in float16, and a sum of sixteen squares never does."""
    words = random_words(key, math.prod(shape)).reshape(shape)
    return np.where(words & 1, -1.0, 1.0) * (64 + (words >> 8) % 896 / 16)


def large_terms(key: str, seed: int, shape: Shape) -> Array:
    """Around a mean that is a quarter of the largest float16."""
    return np.asarray((-1) ** (seed // 2 % 2) * 16500 + large_squares(key, seed, shape))


def at_limits(key: str, seed: int, shape: Shape, dtype: DType, low: float, high: float) -> Array:
    """All at one end of the range, at either end, or at the ends, next to them and around zero."""
    near = [low + 1, high - 1, 0, 1, -1] if is_integer(dtype) else [0]
    ends = [each for each in (low, high) if math.isfinite(each)] or [0]
    words = random_words(key, math.prod(shape) + 1)
    palettes = ends[:1], ends[-1:], ends, *[[*ends * 2, *(each for each in near if low <= each <= high)]] * 3
    palette = np.array(palettes[words[0] % len(palettes)], dtype)
    return palette.take(words[1:] % len(palette)).reshape(shape)


def confined(values: Array, low: float, high: float) -> Array:
    """Values outside the range are folded into it, so that they stay as varied as they were."""
    if is_integer(dtype := values.dtype):
        exact = values.astype(object)
        wrapped = (exact - int(low)) % (int(high) - int(low) + 1) + int(low)
        return np.array(wrapped, dtype).reshape(values.shape)
    wide = values.astype(float)
    if math.isfinite(high - low):
        folded = low + np.mod(wide - low, high - low) if high > low else np.full_like(wide, low)
    else:
        folded = np.where(wide < low, low + np.abs(wide), high - np.abs(wide))
    narrow = np.where((wide < low) | (wide > high), folded, wide).astype(dtype)
    # An end such as 0.1 has no exact form, and must not be passed in rounding.
    inwards = np.where(narrow.astype(float) < low, np.inf, -np.inf).astype(dtype)
    is_outside = (narrow.astype(float) < low) | (narrow.astype(float) > high)
    return np.asarray(np.where(is_outside, np.nextafter(narrow, inwards), narrow))
