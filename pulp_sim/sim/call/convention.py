"""The RISC-V calling convention, ilp32 and ilp32f: where each argument goes, and where the result is."""

import numbers
import struct
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pulp_sim.elf.types import Pointer, Record, Scalar, Signature, Type
from pulp_sim.model.arguments import Call
from pulp_sim.model.target import round_up
from pulp_sim.sim.call.marshal import Datum, Marshaller, blank
from pulp_sim.support.errors import Error
from pulp_sim.support.text import plural

ARGUMENT_REGISTERS = 8
_INT, _FLOAT, _DOUBLE = Scalar("int", 4, "i"), Scalar("float", 4, "f"), Scalar("double", 8, "f")


class Frame(NamedTuple):
    """The integer registers that one core starts with, and after them its stack."""

    words: bytearray
    pointers: list[tuple[int, Datum]]


class Convention:
    """The arguments of one call, laid out. `signature` is None if DWARF has none, as for assembly."""

    def __init__(
        self, call: Call, signature: Signature | None, marshaller: Marshaller, hard_float: bool, cores: int
    ) -> None:
        self._marshaller, self._hard_float, self._cores = marshaller, hard_float, cores
        self._result = _checked_result(call.function, signature.result) if signature else _INT
        # The integer registers in order, and after them the stack.
        self._words, self.word_count = blank(12 * len(call.args) + 8), 0
        self._floats, self.float_count = (
            Datum(32, bytearray(b"\xff" * 32)),
            0,
        )  # a narrow float is boxed in ones
        self._by_value: list[tuple[int, list[Datum]]] = []
        declared, given = signature.parameters if signature else [], call.args
        if len(given) < len(declared) or (
            len(given) > len(declared) and signature and not signature.variadic
        ):
            names = ", ".join(name for name, _ in declared)
            raise Error(
                f"{call.function}({names}) takes {plural(len(declared), 'argument')}, not {len(given)}"
            )
        for (name, kind), value in zip(declared, given, strict=False):
            promoted = signature and not signature.prototyped and _is_float(kind) and kind.size == 4
            self._add(name, _DOUBLE if promoted else kind, value)
        for number, value in enumerate(given[len(declared) :], len(declared)):
            kind = _guessed_type(value, _DOUBLE if signature else _FLOAT)
            self._add(f"arg{number}", kind, value, variadic=signature is not None)

    def _add(self, name: str, kind: Type, value: Any, *, variadic: bool = False) -> None:
        put = self._marshaller.put
        if self._in_float_register(kind) and self.float_count < ARGUMENT_REGISTERS:
            put(self._floats, 4 * self.float_count, kind, value, name)
            self.float_count += 1
            return
        if kind.size == 8 and (variadic or self.word_count >= ARGUMENT_REGISTERS):
            self.word_count = round_up(self.word_count, 2)
        offset = 4 * self.word_count
        if kind.size > 8:
            self._by_value.append((offset, self._marshaller.copies(kind, value, name, self._cores)))
        elif isinstance(kind, Record):
            raise Error(f"{name} is a small struct passed by value, which is not supported; pass a pointer")
        elif isinstance(kind, Scalar) and kind.kind in "biu" and kind.size < 4:
            put(blank(4), 0, kind, value, name)  # checks the range; the register holds it widened
            put(self._words, offset, replace(kind, size=4), value, name)
        else:
            put(self._words, offset, kind, value, name)
        self.word_count += 2 if kind.size == 8 else 1

    def _in_float_register(self, kind: Type) -> bool:
        return self._hard_float and _is_float(kind) and kind.size <= 4

    @property
    def floats(self) -> bytearray:
        assert isinstance(self._floats.content, bytearray)
        return self._floats.content

    def frames(self) -> list[Frame]:
        assert isinstance(self._words.content, bytearray)
        words, shared = self._words.content[: 4 * self.word_count], self._words.pointers
        return [
            Frame(words, shared + [(offset, copies[core]) for offset, copies in self._by_value])
            for core in range(self._cores)
        ]

    def result(self, register: Callable[[bool, int], int]) -> int | float | complex | None:
        """`register(is_float, n)` reads the nth of the registers that hold a result."""
        if (kind := self._result) is None:
            return None
        letter = kind.kind.replace("b", "u") if isinstance(kind, Scalar) else "u"
        in_floats = self._in_float_register(kind) or (self._hard_float and letter == "c")
        raw = b"".join(struct.pack("<I", register(in_floats, n)) for n in range(round_up(kind.size, 4) // 4))
        if isinstance(kind, Scalar) and kind.is_bfloat16:
            raw, kind = b"\0\0" + raw, _FLOAT
        value: int | float | complex = np.frombuffer(raw, f"<{letter}{kind.size}", 1).item()
        return value


def _is_float(kind: Type) -> bool:
    return isinstance(kind, Scalar) and kind.kind == "f"


def _checked_result(function: str, kind: Type | None) -> Type | None:
    is_number = isinstance(kind, Scalar) and (kind.kind in "biuf" or (kind.kind, kind.size) == ("c", 8))
    if kind is None or isinstance(kind, Pointer) or (is_number and kind.size <= 8):
        return kind
    what = "a struct" if isinstance(kind, Record) else kind.name
    raise Error(f"{function} returns {what}, which is not supported; pass a pointer to one")


def _guessed_type(value: Any, for_floats: Scalar) -> Type:
    """The type that C gives such a value where no parameter declares one."""
    if isinstance(value, numbers.Integral | np.bool_):
        number = int(value)
        if not -1 << 31 <= number < 1 << 32:
            return Scalar("long long", 8, "i" if number < 0 else "u")
        return _INT if number < 1 << 31 else Scalar("unsigned int", 4, "u")
    return for_floats if isinstance(value, numbers.Real) else Pointer("a pointer", 4)
