"""The SDK's printf. The host formats the text, because the guest's stacks are too small for that."""

import math
import re
import struct
from collections.abc import Callable, Iterator

from pulp_sim.model.target import round_up

FIELD_LIMIT = 1 << 20

_DIRECTIVE = re.compile(rb"%([-+ #0]*)(\*|\d{0,9})(?:\.(\*|\d{0,9}))?(hh|h|ll|[lz]?)(.)", re.DOTALL)
_BITS = {"hh": 8, "h": 16, "ll": 64}


Read = Callable[[int, int], bytes]  # from an address and a size


class Formatter:
    """One call of printf. `values` is the address of its variable arguments."""

    def __init__(
        self, read: Read, read_string: Read, write: Callable[[int, bytes], None], values: int
    ) -> None:
        self._read, self._read_string, self._write, self._next = read, read_string, write, values
        self._length = 0  # of the text so far

    def pieces(self, address: int) -> Iterator[bytes]:
        """The text for the format at `address`, one directive at a time."""
        template, done = self._read_string(address, FIELD_LIMIT), 0
        for directive in _DIRECTIVE.finditer(template):
            self._length += directive.start() - done
            field = self._expand(directive)
            self._length += len(field)
            yield template[done : directive.start()] + field
            done = directive.end()
        yield template[done:]

    def _take(self, size: int) -> bytes:
        start = round_up(self._next, size)
        self._next = start + size
        return self._read(start, size)

    def _integer(self, bits: int = 32, *, signed: bool = True) -> int:
        return int.from_bytes(self._take(max(4, bits // 8))[: bits // 8], "little", signed=signed)

    def _amount(self, given: str) -> int:
        return self._integer() if given == "*" else int(given or 0)

    def _expand(self, directive: re.Match[bytes]) -> bytes:
        flags, given_width, given_precision, length, kind = (
            part.decode("latin-1") for part in directive.groups(b"-1")
        )
        width = self._amount(given_width)
        flags += "-" * (width < 0)
        width, precision = min(abs(width), FIELD_LIMIT), min(self._amount(given_precision), FIELD_LIMIT)
        if (
            kind not in "diuoxXcspnfFeEgG"
        ):  # the SDK prints one that it lacks, such as %a, and takes no argument
            return b"%" + directive[5] * (kind != "%")
        if kind == "n":
            self._write(
                self._integer(signed=False), self._length.to_bytes(8, "little")[: _BITS.get(length, 32) // 8]
            )
            return b""
        if kind == "c":
            text = self._take(4)[:1]
        elif kind == "s":
            address = self._integer(signed=False)
            limit = FIELD_LIMIT if precision < 0 else precision
            text = self._read_string(address, limit) if address else b"(null)"
        elif kind in "diuoxXp":
            value = self._integer(_BITS.get(length, 32), signed=kind in "di")
            text = _integer_text(value, flags + "#" * (kind == "p"), width, precision, kind).encode()
        else:
            text = _float_text(struct.unpack("<d", self._take(8))[0], flags, width, precision, kind).encode()
        return text.ljust(width) if "-" in flags else text.rjust(width)


def _sign(negative: bool, flags: str) -> str:
    return "-" if negative else "+" if "+" in flags else " " * (" " in flags)


def _zero_padded(prefix: str, digits: str, flags: str, width: int) -> str:
    return prefix + (digits.rjust(width - len(prefix), "0") if "0" in flags and "-" not in flags else digits)


def _integer_text(value: int, flags: str, width: int, precision: int, kind: str) -> str:
    digits = format(abs(value), {"o": "o", "x": "x", "X": "X", "p": "x"}.get(kind, "d"))
    digits = (digits if value or precision else "").rjust(precision, "0")
    prefix = _sign(value < 0, flags) if kind in "di" else ""
    if "#" in flags and kind == "o" and not digits.startswith("0"):
        digits = "0" + digits
    elif "#" in flags and kind in "xXp" and (value or kind == "p"):
        prefix = "0X" if kind == "X" else "0x"
    return _zero_padded(prefix, digits, flags, width if precision < 0 else 0)


def _float_text(value: float, flags: str, width: int, precision: int, kind: str) -> str:
    prefix = _sign(math.copysign(1, value) < 0, flags)
    if not math.isfinite(value):
        text = prefix + str(abs(value))
    else:
        digits = f"%{'#' * ('#' in flags)}.{6 if precision < 0 else precision}{kind}" % abs(value)
        text = _zero_padded(prefix, digits, flags, width)
    return text.upper() if kind.isupper() else text
