"""Running error analysis: a formula, evaluated on Rounded arrays, also gives the bound of its own result.

Each operation is charged for any usual way to compute it, so the bound holds for a kernel that reorders sums,
multiplies by a reciprocal, or calls another libm. docs/numerics.md lists the charges.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from pulp_sim.model.elements import FORMATS, Format
from pulp_sim.model.values import Array

_SINGLE = FORMATS["float32"]
_PRODUCT, _QUOTIENT = 2, 3  # roundings; a kernel may fold a factor into another, or take a reciprocal first
_ERF_POLYNOMIAL = 7  # further roundings of a float; with them, PyTorch's own erf is within its bound


class Rounded(NDArrayOperatorsMixin):
    """Exact values, and how far a kernel's may be from them. The error is infinite after an overflow."""

    def __init__(self, value: Any, error: Any, form: Format) -> None:
        self.value, self.form = np.asarray(value), form
        self.error: Array = np.broadcast_to(error, self.value.shape)

    @property
    def size(self) -> int:
        return self.value.size

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

    @property
    def reach(self) -> Array:
        """The largest magnitude that a kernel's value can have."""
        return np.asarray(np.abs(self.value) + self.error)

    def constant(self, value: Any, error: float = 0.0) -> "Rounded":
        """A number in the kernel's source or its arguments, which is rounded unless it is a power of two."""
        if isinstance(value, Rounded):
            return value
        is_exact = np.isin(np.abs(np.frexp(value)[0]), (0, 0.5))
        return Rounded(
            value, error + ~is_exact * (self.form.unit * np.abs(value) + self.form.smallest), self.form
        )

    def _result(self, value: Array, error: Array, roundings: float, size: Array | None = None) -> "Rounded":
        size = np.abs(value) + error if size is None else size
        error = error + roundings * (self.form.unit * size + self.form.smallest)
        return Rounded(value, np.where(size <= self.form.largest, error, np.inf), self.form)

    @property
    def _library_roundings(self) -> int:
        """Two units in the last place of a float. A 16-bit result is rounded from one."""
        return 4 if self.form.digits >= _SINGLE.digits else 2

    def _through(self, function: Callable[[Any], Any], lowest: float = -np.inf) -> tuple[Array, Array]:
        """The value and the inherited error of a monotonic function."""
        value = function(self.value)
        ends = function(np.maximum(self.value - self.error, lowest)), function(self.value + self.error)
        return value, np.maximum(np.abs(ends[0] - value), np.abs(ends[1] - value))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if ufunc is np.power and np.array_equal(inputs[1], 2):
            ufunc, inputs = np.square, inputs[:1]
        if method != "__call__" or options or not hasattr(self, f"_{ufunc.__name__}"):
            raise TypeError(f"no bound can be derived for np.{ufunc.__name__}")
        first, *others = map(self.constant, inputs)
        return getattr(first, f"_{ufunc.__name__}")(*others)

    def _negative(self) -> "Rounded":
        return Rounded(-self.value, self.error, self.form)

    def _add(self, other: "Rounded") -> "Rounded":
        """It is charged on its operands and not on its result, so that a longer sum may be reordered."""
        return self._result(self.value + other.value, self.error + other.error, 1, self.reach + other.reach)

    def _subtract(self, other: "Rounded") -> "Rounded":
        return self._add(other._negative())

    def _multiply(self, other: "Rounded") -> "Rounded":
        inherited = self.error * other.reach + np.abs(self.value) * other.error
        return self._result(self.value * other.value, inherited, _PRODUCT)

    def _square(self) -> "Rounded":
        return self._multiply(self)

    def _divide(self, other: "Rounded") -> "Rounded":
        value, least = self.value / other.value, np.abs(other.value) - other.error
        inherited = np.where(least > 0, (self.error + np.abs(value) * other.error) / least, np.inf)
        return self._result(value, inherited, _QUOTIENT)

    def _exp(self) -> "Rounded":
        result = self._result(*self._through(np.exp), self._library_roundings)
        return Rounded(result.value, result.error + _SINGLE.smallest_normal, self.form)  # expf may flush

    def _log(self) -> "Rounded":
        return self._result(*self._through(np.log, 0), self._library_roundings)

    def _sqrt(self) -> "Rounded":
        return self._result(*self._through(np.sqrt, 0), 1)

    def _saturating(self, function: Callable[[Any], Any]) -> "Rounded":
        """Kernels make these from expf and a subtraction, so the error does not shrink near 0."""
        return self._result(*self._through(function), self._library_roundings + 1, np.ones(()))

    def _tanh(self) -> "Rounded":
        return self._saturating(np.tanh)

    def erf(self) -> "Rounded":
        result = self._saturating(np.vectorize(math.erf, [float]))
        return Rounded(result.value, result.error + _ERF_POLYNOMIAL * _SINGLE.unit, self.form)

    def rsqrt(self, least: float) -> "Rounded":
        """1 / sqrt, of a number that no sound kernel computes as less than about `least`."""
        return self._result(*self._through(lambda each: 1 / np.sqrt(each), least / 2), _QUOTIENT)

    def _greater(self, other: "Rounded") -> Array:
        return np.asarray(self.value > other.value)

    def _maximum(self, other: "Rounded") -> "Rounded":
        return Rounded(np.maximum(self.value, other.value), np.maximum(self.error, other.error), self.form)

    def max(self, axis: Any = None, keepdims: bool = False) -> "Rounded":
        return self._moved(lambda each: each.max(axis, keepdims=keepdims))

    def sum(self, axis: Any = None, keepdims: bool = False) -> "Rounded":
        """In any order. A term that is too small to round like the others costs at most its own size."""
        reach, unit = self.reach, self.form.unit
        size = reach.sum(axis, keepdims=True)
        is_large = reach > unit * size
        additions = max(0, self.size // max(1, size.size) - 1)
        small = (reach * ~is_large).sum(axis, keepdims=True)
        of_large = np.maximum(0, is_large.sum(axis, keepdims=True) - 1) * unit * size
        own = np.minimum(additions * unit * size, of_large + small * (1 + 2 * additions * unit))
        total = self._result(
            self.value.sum(axis, keepdims=True), self.error.sum(axis, keepdims=True) + own, 0, size
        )
        return total if keepdims else total._moved(lambda each: each.squeeze(axis))

    def mean(self, axis: Any = None, keepdims: bool = False) -> "Rounded":
        """A kernel may divide each term, and then each of them can underflow."""
        total = self.sum(axis, keepdims)
        count = self.size // max(1, total.size)
        mean: Rounded = total / count
        return Rounded(mean.value, mean.error + count * self.form.smallest, self.form)

    def _matmul(self, other: "Rounded") -> "Rounded":
        size, unit = self.reach @ other.reach, self.form.unit
        least = self.form.smallest * 16  # what is left of a zero after a few operations
        terms = (self.reach > least).astype(float) @ (other.reach > least).astype(float)
        inherited = self.error @ other.reach + np.abs(self.value) @ other.error
        small = (self.reach * (self.reach <= least)) @ other.reach + self.reach @ (
            other.reach * (other.reach <= least)
        )
        own = terms * unit * size + 2 * small + self.shape[-1] * self.form.smallest
        return self._result(self.value @ other.value, inherited + own, _PRODUCT - 1, size)

    def _moved(self, move: Callable[[Array], Array]) -> "Rounded":
        return Rounded(move(self.value), move(self.error), self.form)

    def __getitem__(self, index: Any) -> "Rounded":
        return self._moved(lambda each: each[index])

    def reshape(self, *shape: Any) -> "Rounded":
        return self._moved(lambda each: each.reshape(*shape))

    def swapaxes(self, one: int, other: int) -> "Rounded":
        return self._moved(lambda each: each.swapaxes(one, other))

    def where(self, condition: Array, other: "Rounded") -> "Rounded":
        """These values where the condition holds, and the other's elsewhere."""
        return Rounded(
            np.where(condition, self.value, other.value),
            np.where(condition, self.error, other.error),
            self.form,
        )

    def at_most(self, error: Any) -> "Rounded":
        """With an error that is known by other means to be no larger."""
        return Rounded(self.value, np.fmin(self.error, error), self.form)
