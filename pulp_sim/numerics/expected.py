"""The rule that says when a result is right. docs/numerics.md gives the reasons."""

from collections.abc import Callable

import numpy as np

from pulp_sim.model.values import POISON, Array, Deviation, Mismatch

Bound = Array | float | None


class Expected:
    """An output of a golden model. With no bound it must be met bit for bit.

    The bound may be given as a function, which is called only if an output differs from the values. If the
    mathematics allows several answers, `nearest(actual, slack)` gives the one that a kernel came closest to,
    where each element may be off by `slack` more than its bound.
    """

    def __init__(
        self,
        values: Array,
        bound: Bound | Callable[[], Array | float],
        nearest: "Callable[[Array, Array | float], Expected] | None" = None,
        *,
        may_be_infinite: bool = False,
    ) -> None:
        self._may_be_infinite = may_be_infinite  # as the inputs are; any other infinity is an overflow
        self.values, self._bound, self.nearest = values, bound, nearest

    @property
    def bound(self) -> Bound:
        if callable(self._bound):
            self._bound = self._bound()
        return self._bound

    def widened(self, slack: Array | float, start: Array | float = 0.0) -> "Expected":
        """With a wider bound, for a kernel that adds its result to `start`."""
        own, choose = 0.0 if self.bound is None else self.bound, self.nearest

        def nearest(actual: Array, more: Array | float) -> Expected:
            assert choose
            return choose(actual - start, slack + more).widened(slack, start)

        return Expected(
            self.values + start,
            own + slack,
            nearest if choose else None,
            may_be_infinite=self._may_be_infinite,
        )

    def for_answer(self, actual: Array) -> "Expected":
        """The right answer that `actual` should be compared with."""
        if self.nearest and self._wrong(actual).any():
            with np.errstate(invalid="ignore", over="ignore"):
                return self.nearest(actual.astype(np.promote_types(self.values.dtype, np.float32)), 0.0)
        return self

    def deviation(self, actual: Array) -> Deviation:
        with np.errstate(all="ignore"):
            errors = self._errors(actual)
            both = errors, errors / np.abs(self.values)
        return Deviation(*(float(each[np.isfinite(each)].max(initial=0)) for each in both))

    def _errors(self, actual: Array) -> Array:
        """Stored values are in the kernel's own type, in which a difference could round or wrap."""
        is_narrow = self.values.dtype.kind != "f" or self.values.itemsize < 4
        return np.asarray(np.abs(actual - (self.values.astype(float) if is_narrow else self.values)))

    @np.errstate(invalid="ignore", over="ignore")
    def _right(self, actual: Array) -> Array:
        if self._bound is None:
            bits = f"u{actual.itemsize}"
            return np.asarray(actual.view(bits) == self.values.astype(actual.dtype).view(bits))
        errors = self._errors(actual)
        if not np.count_nonzero(errors):
            return np.ones(errors.shape, bool)
        is_near = (errors <= self.bound) & (errors < np.inf)  # so that NaN is wrong
        return np.asarray(is_near | (actual == self.values) if self._may_be_infinite else is_near)

    def _wrong(self, actual: Array) -> Array:
        return np.asarray(~self._right(actual))

    def mismatch(self, actual: Array) -> Mismatch | None:
        if np.count_nonzero(right := self._right(actual)) == right.size:
            return None
        if self.nearest:
            answer = self.for_answer(actual)
            return Expected(answer.values, answer.bound).mismatch(actual)
        wrong = np.asarray(~right)
        index = np.unravel_index(first := int(wrong.argmax()), wrong.shape)
        found = None if is_poison(actual)[index] else actual[index]
        expected = self.values[index].astype(actual.dtype)
        if self.bound is None:
            return Mismatch(wrong, wrong, first, found, expected, 0.0)
        bounds = np.broadcast_to(np.asarray(self.bound, float), wrong.shape)
        # Two orders of one sum are at most two bounds apart.
        far_off = wrong & Expected(self.values, 3 * bounds)._wrong(actual)
        return Mismatch(wrong, far_off, first, found, expected, float(bounds[index]))


def is_poison(values: Array) -> Array:
    if values.itemsize == 1:  # any byte is a plausible result
        return np.zeros(values.shape, bool)
    halves = np.ascontiguousarray(values).reshape(-1).view(np.uint16).reshape(*values.shape, -1)
    return np.asarray((halves == POISON & 0xFFFF).all(axis=-1))
