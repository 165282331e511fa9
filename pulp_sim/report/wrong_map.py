"""A picture in text of which elements of a tensor are wrong."""

import numpy as np

from pulp_sim.model.values import Array

_WIDTH, _HEIGHT = 72, 16


def as_planes(wrong: Array, *, channels_last: bool) -> Array:
    """[planes, rows, columns]. A vector is one row, and the channels of an image are its planes."""
    wrong = np.moveaxis(wrong, -1, -3) if channels_last and wrong.ndim >= 3 else wrong
    return wrong.reshape(-1, *(1, 1, *wrong.shape)[-2:])


def text_map(planes: Array) -> list[str]:
    """The planes lie side by side. In a large one a character stands for a block, and + for some of it."""
    count, rows, columns = planes.shape
    down, across = -(-rows // _HEIGHT), -(-columns // _WIDTH)
    starts = np.arange(0, rows, down), np.arange(0, columns, across)
    some, every = (
        each.reduceat(each.reduceat(planes, starts[0], 1), starts[1], 2)
        for each in (np.logical_or, np.logical_and)
    )
    drawn = np.array(list(".+#"))[some.astype(int) + every]
    in_a_band = max(1, (_WIDTH + 1) // (drawn.shape[2] + 1))
    bands = -(-count // in_a_band)
    shown = min(bands, max(1, _HEIGHT // (drawn.shape[1] + (rows > 1))))
    first = min(int(some.any((1, 2)).argmax()) // in_a_band, bands - shown) * in_a_band
    end, lines = min(count, first + shown * in_a_band), list[str]()
    for start in range(first, end, in_a_band):
        lines += [""] * (start > first and rows > 1)
        lines += [
            " ".join("".join(row) for row in band) for band in drawn[start : start + in_a_band].swapaxes(0, 1)
        ]
    legend = ["# is wrong"] + [f"planes {first} to {end - 1} of {count}"] * (count > 1)
    legend += [f"a character is {down}x{across} elements, and + is partly wrong"] * (down * across > 1)
    return ["; ".join(legend), *lines]
