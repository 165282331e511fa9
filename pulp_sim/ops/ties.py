"""The gradient of max pooling where maxima tie: each window gives its whole gradient to any one of them."""

from collections.abc import Iterator, Sequence

import numpy as np

from pulp_sim.model.values import Array
from pulp_sim.support.errors import Unsupported

_MOST_WINDOWS_OF_A_PIXEL = 16
_MOST_STEPS = 100_000
_UNDECIDED = "the gradient follows no usual rule for ties, and there are too many ties to try every choice"


def choose_winners(
    tied: Array, pixels: Array, orders: Sequence[Array], dy: Array, dx: Array, bound: Array
) -> Array | None:
    """For each window, the pixel that gets its gradient, such that the sums are `dx`, or else None.

    `pixels[window, tap]` indexes the flat `dx` and `bound`, and `tied` says which of those hold the maximum.
    Each of the `orders` ranks the taps.
    """
    windows = np.arange(len(dy))
    # Most kernels take the first or the last maximum, in the order of the rows or in that of the columns.
    usual = [
        pixels[windows, np.where(tied, sign * order, np.inf).argmin(axis=1)]
        for order in orders
        for sign in (1, -1)
    ]
    for winners in usual:
        if (np.abs(dx - np.bincount(winners, dy, len(dx))) <= bound).all():
            return np.asarray(winners)
    possible = np.bincount(pixels[tied], minlength=len(dx)) > 0
    if not (np.abs(dx[~possible]) <= bound[~possible]).all() or not abs(dx.sum() - dy.sum()) <= bound.sum():
        return None
    return _Search(tied, pixels, dy, dx, bound).run(usual[0])


class _Search:
    """Goes through the pixels in order. Each takes free windows whose gradients add up to its own."""

    def __init__(self, tied: Array, pixels: Array, dy: Array, dx: Array, bound: Array) -> None:
        self._dy, self._dx, self._bound = dy, dx, bound
        self._last = np.where(tied, pixels, -1).max(axis=1)
        self._windows: dict[int, list[int]] = {pixel: [] for pixel in np.unique(pixels[tied]).tolist()}
        for window in np.argsort(self._last, kind="stable").tolist():
            for pixel in pixels[window][tied[window]].tolist() if dy[window] else ():
                self._windows[pixel].append(window)
        self._winners: dict[int, int] = {}

    def _choices(self, pixel: int) -> Iterator[bool]:
        """Makes each possible choice in turn, and takes it back before the next."""
        free = [window for window in self._windows[pixel] if window not in self._winners]
        forced = [window for window in free if self._last[window] == pixel]
        optional = free[len(forced) :]
        if len(optional) > _MOST_WINDOWS_OF_A_PIXEL:
            raise Unsupported(_UNDECIDED)
        sums = np.array([self._dy[forced].sum()])
        for window in optional:
            sums = np.concatenate([sums, sums + self._dy[window]])
        errors = np.abs(sums - self._dx[pixel])
        fitting = np.flatnonzero(errors <= self._bound[pixel])
        for subset in fitting[np.argsort(errors[fitting], kind="stable")].tolist():
            taken = forced + [window for bit, window in enumerate(optional) if subset >> bit & 1]
            self._winners |= dict.fromkeys(taken, pixel)
            yield True
            for window in taken:
                del self._winners[window]

    def run(self, default: Array) -> Array | None:
        order = list(self._windows)
        trail = [self._choices(order[0])]
        for _ in range(len(order) + _MOST_STEPS):
            if not next(trail[-1], False):
                trail.pop()
                if not trail:
                    return None
            elif len(trail) < len(order):
                trail.append(self._choices(order[len(trail)]))
            else:
                return np.array([self._winners.get(window, pixel) for window, pixel in enumerate(default)])
        raise Unsupported(_UNDECIDED)
