"""The values that a user gives to a field of the argument struct."""

import contextlib
from typing import Any

from pulp_sim.model.variation import Setting
from pulp_sim.support.errors import Error

_MOST_VALUES = 4096


def settings_in(field: str, given: Any) -> tuple[Setting, ...]:
    """From one value, a list or a range, or from text such as "0..3,7,mm_fast"."""
    values: list[Any] = []
    for part in (
        given.split(",") if isinstance(given, str) else given if isinstance(given, list | tuple) else [given]
    ):
        if isinstance(part, str):
            part = _range(field, part) if ".." in part else _literal(part.strip())
        values += part[: _MOST_VALUES + 1] if isinstance(part, range) else [part]
    if not values or "" in values:
        raise Error(f"{field}={given!s:.40} lacks a value")
    if len(values) > _MOST_VALUES:
        raise Error(f"{field} has more than {_MOST_VALUES:,} values")
    return tuple(values)


def _range(field: str, text: str) -> range:
    low, high = map(_literal, text.split("..", 1))
    if not (isinstance(low, int) and isinstance(high, int) and low <= high):
        raise Error(f"the range {field}={text:.40} must go from a whole number up to another")
    return range(low, high + 1)


def _literal(text: str) -> Setting:
    with contextlib.suppress(ValueError):
        return int(text, 0)
    with contextlib.suppress(ValueError):
        return float(text)
    return text
