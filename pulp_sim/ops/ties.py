"""The gradient of max pooling where maxima tie: each window shares out its gradient among them in any way."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from pulp_sim.model.values import Array

_MARGIN = 1e-6  # of each bound, so that this module's own rounding cannot take a sum outside it
_NEGLIGIBLE = 1e-15  # of a window's gradient


def subgradient_near(
    tied: Array, pixels: Array, orders: Sequence[Array], dy: Array, dx: Array, bound: Array
) -> Array | None:
    """A gradient that the windows can give and that is within the `bound` of `dx`, or else None.

    `pixels[window, tap]` indexes the flat `dx` and `bound`, and `tied` says which of those hold the maximum.
    Each of the `orders` ranks the taps.
    """

    def sums_of(weights: Array) -> Array:
        return np.bincount(pixels[tied], (weights * dy[:, None])[tied], len(dx))

    # Most kernels take the first or the last maximum, by rows or by columns, or share equally.
    ranks = [np.where(tied, sign * order, np.inf) for order in orders for sign in (1, -1)]
    usual = [rank == rank.min(axis=1, keepdims=True) for rank in ranks]
    for weights in *usual, tied / tied.sum(axis=1, keepdims=True):
        if (np.abs(dx - (sums := sums_of(weights))) <= bound).all():
            return sums
    if not abs(dx.sum() - dy.sum()) <= bound.sum() + _MARGIN * np.abs(dy).sum():
        return None
    shares = _Shares(tied, pixels, dy, usual[0], sums_of(usual[0]))
    low, high = dx - bound * (1 - _MARGIN), dx + bound * (1 - _MARGIN)
    return shares.sums if shares.level(high, 1) and shares.level(low, -1) else None


class _Shares:
    """What each window gives to each of its maxima. Changing that to meet limits is a problem of flow."""

    def __init__(self, tied: Array, pixels: Array, dy: Array, winners: Array, sums: Array) -> None:
        self.sums, self._dy = sums, dy.tolist()
        self._windows: dict[int, list[int]] = {}  # of each pixel
        self._shares: dict[int, dict[int, float]] = {}  # their magnitudes, by window and pixel
        for window in np.flatnonzero((tied.sum(axis=1) > 1) & (dy != 0)).tolist():
            maxima, amounts = pixels[window][tied[window]], winners[window][tied[window]] * abs(dy[window])
            self._shares[window] = dict(zip(maxima.tolist(), amounts.tolist(), strict=True))
            for pixel in self._shares[window]:
                self._windows.setdefault(pixel, []).append(window)

    def level(self, limits: Array, sign: int) -> bool:
        """Brings each sum down to its limit, or with a sign of -1 up, and takes no other past its own."""
        room = sign * (limits - self.sums)
        for pixel in np.flatnonzero(room < 0).tolist():
            while room[pixel] < 0:
                if not (path := self._path_to_room(pixel, room, sign)):
                    return False
                end = path[0][2]
                moves = [self._giver_and_taker(*link, sign) for link in path]
                amount = min(-room[pixel], room[end], *(shares[giver] for shares, giver, _ in moves))
                for shares, giver, taker in moves:
                    shares[giver] -= amount
                    shares[taker] += amount
                room[pixel] += amount
                room[end] -= amount
                self.sums[pixel] -= sign * amount
                self.sums[end] += sign * amount
        return True

    def _giver_and_taker(
        self, window: int, one: int, other: int, sign: int
    ) -> tuple[dict[int, float], int, int]:
        """A negative share has to move the other way for the same effect on the two sums."""
        pair = (one, other) if sign * self._dy[window] > 0 else (other, one)
        return self._shares[window], *pair

    def _links_from(self, pixel: int, sign: int) -> Iterator[tuple[int, int, int]]:
        for window in self._windows.get(pixel, ()):
            for other in self._shares[window]:
                shares, giver, _ = self._giver_and_taker(window, pixel, other, sign)
                if shares[giver] > _NEGLIGIBLE * abs(self._dy[window]):
                    yield window, pixel, other

    def _path_to_room(self, start: int, room: Array, sign: int) -> list[tuple[int, int, int]]:
        """The shortest, from its end backwards. Each link is a window and two of its maxima."""
        reached_by: dict[int, tuple[int, int, int]] = {}
        queue = deque([start])
        while queue:
            for link in self._links_from(queue.popleft(), sign):
                if (pixel := link[2]) != start and pixel not in reached_by:
                    reached_by[pixel] = link
                    queue.append(pixel)
                    if room[pixel] > 0:
                        path = [link]
                        while path[-1][1] != start:
                            path.append(reached_by[path[-1][1]])
                        return path
        return []
