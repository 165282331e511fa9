"""Arrays, and the records that say how far their values may be, or were, from the right ones."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]

# Fills outputs, heap blocks and red zones. It is a NaN as a float and in both lanes of either 16-bit type,
# and two of it are a NaN as a double. No arithmetic produces it, and as an address it lies outside every
# memory.
POISON = 0x7FF5_7FF5


class Mismatch(NamedTuple):
    wrong: Array  # true for each wrong element
    far_off: Array  # those that no other order of the same arithmetic could make right
    first: int  # the flat index of the first wrong element, which the rest describes
    actual: np.generic | None  # None if nothing has written it
    expected: np.generic
    bound: float


class Tolerance(NamedTuple):
    """What a kernel that approximates on purpose may be off by, on top of the rounding bound."""

    rtol: float = 0.0
    atol: float = 0.0
    scaled_tol: float = 0.0  # times the result on inputs that are all at their largest magnitude

    def __str__(self) -> str:
        return " ".join(f"{name.replace('_', '-')}={value:g}" for name, value in self.to_json().items())

    def to_json(self) -> dict[str, float]:
        return {name: value for name, value in self._asdict().items() if value or name != "scaled_tol"}


class Deviation(NamedTuple):
    """The largest errors seen. They need not be of the same element."""

    absolute: float
    relative: float

    def joined(self, other: "Deviation | None") -> "Deviation":
        return Deviation(*map(max, self, other)) if other else self


def element(name: str, index: tuple[Any, ...]) -> str:
    return f"{name}[{','.join(map(str, index))}]" if index else name
