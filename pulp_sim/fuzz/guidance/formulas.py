"""Guesses how an operand of a comparison follows from the shape."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pulp_sim.fuzz.guidance.quantities import Quantity

_SCALES = 1, 4, 2  # elements, or their bytes
_OFFSETS = -1, 0, 1  # as for the last index of a loop
_MULTIPLES = 5

# By the value that a quantity must have, the other fields of each formula that gives an operand from it.
_Ways = dict[int, list[tuple[int, int, int, bool]]]


class Observation(NamedTuple):
    operand: int
    quantities: Mapping[Quantity, int]


class Formula(NamedTuple):
    """scale * quantity + offset, and then perhaps its quotient or its remainder."""

    quantity: Quantity
    scale: int
    offset: int
    divisor: int = 1
    is_remainder: bool = False

    def value(self, quantity: int) -> int:
        return divmod(self.scale * quantity + self.offset, self.divisor)[self.is_remainder]

    def solutions(self, wanted: int, least: int, *, exactly: bool) -> Iterator[int]:
        """Values of the quantity, from the smallest up. Those for a remainder begin at `least`."""
        if self.is_remainder:
            lowest = max(wanted, self.scale * least + self.offset if least else 0)
            first = lowest + (wanted - lowest) % self.divisor
            dividends = range(first, first + _MULTIPLES * self.divisor, self.divisor)
        else:
            dividends = range(wanted * self.divisor, wanted * self.divisor + 1)
        for dividend in dividends:
            quantity = -((self.offset - dividend) // self.scale)
            if quantity >= self.is_remainder and (not exactly or self.value(quantity) == wanted):
                yield quantity


def formulas(seen: Sequence[Observation], divisions: frozenset[tuple[int, int]]) -> Iterator[Formula]:
    """Those that fit every observation, the simplest first. The divisions are those of the first."""
    (operand, quantities), *others = seen
    dividends = [(operand, 1, False)] + [
        (dividend, divisor, is_remainder)
        for dividend, divisor in sorted(divisions)
        for is_remainder in (True, False)
        if divisor > 1 and divmod(dividend, divisor)[is_remainder] == operand
    ]
    for ways in _ways_to(dividends):
        for quantity, value in quantities.items():
            for way in ways.get(value, ()):
                formula = Formula(quantity, *way)
                if all(formula.value(each.quantities.get(quantity, -1)) == each.operand for each in others):
                    yield formula


def _ways_to(dividends: Sequence[tuple[int, int, bool]]) -> tuple[_Ways, _Ways]:
    """The plain ways, which have no scale and at most round up, and the loose ones."""
    plain: _Ways = {}
    loose: _Ways = {}
    for (dividend, divisor, is_remainder), scale in itertools.product(dividends, _SCALES):
        plain_offsets = (0, divisor - 1) if scale == 1 else ()
        for offset in {*plain_offsets, *_OFFSETS}:
            value, rest = divmod(dividend - offset, scale)
            if not rest:
                ways = plain if offset in plain_offsets else loose
                ways.setdefault(value, []).append((scale, offset, divisor, is_remainder))
    return plain, loose
