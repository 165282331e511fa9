"""Python values to C values, by the types in the program's DWARF."""

import functools
import itertools
import math
import numbers
import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pulp_sim.elf.program import Program
from pulp_sim.elf.types import ArrayOf, Field, Pointer, Record, Scalar, Type, layout_of
from pulp_sim.model.arguments import (
    Buffer,
    Factor,
    In,
    InOut,
    Interface,
    Out,
    Scratch,
    Settings,
    Spare,
    Struct,
)
from pulp_sim.model.arrays import as_array, is_array
from pulp_sim.model.elements import is_half
from pulp_sim.model.resident import Resident
from pulp_sim.model.values import Array
from pulp_sim.support.errors import Error, Unsupported, unknown

_pack_word = struct.Struct("<I").pack_into
_WRAPPERS = Spare, Factor
_NAMELESS = {int, float, type(None), In, InOut, Out, Scratch, Factor}  # types that cannot hold a symbol


@dataclass(eq=False, slots=True)
class Datum:
    """Bytes for the guest, with holes where the addresses of other data go."""

    size: int
    content: bytearray | Array | None
    pointers: list[tuple[int, "Datum"]] = field(default_factory=list)
    name: str = ""
    buffer: Buffer | None = None
    writable: bool = True
    is_output: bool = False
    path: str = ""  # from the argument to it
    number: int = 0  # among the data that need a place in memory
    is_copy: bool = False  # an argument that is passed by value

    @property
    def is_tensor(self) -> bool:
        """Scratch is not one: the kernel says what that has to be like."""
        return self.buffer is not None and not isinstance(self.buffer, Scratch)


def blank(size: int) -> Datum:
    return Datum(size, bytearray(size))


class Marshaller:
    def __init__(
        self, program: Program, near: int, settings: Settings, residents: Iterable[Resident] = ()
    ) -> None:
        self._program, self._near, self._settings = program, near, dict(settings)
        self._data: list[Datum] = []  # all that needs a place in memory
        self._incomplete: list[tuple[Record, Mapping[str, Any], Settings]] = []
        self._names: set[str] = set()
        self._buffers: dict[object, Datum] = {}
        self._structs: dict[int, list[tuple[Type, Datum]]] = {}  # by the id of the Python value
        for each in residents:  # first, so that they lie in the same order in every call
            self._buffers[each] = Datum(each.content.nbytes, each.content, [], each.name, In(each), False)
            self._add(self._buffers[each])

    @property
    def data(self) -> list[Datum]:
        if self._settings:
            raise Error(f"cannot set {next(iter(self._settings))}: the function takes no struct")
        return self._data

    def zero_fields(self) -> dict[str, list[str]]:
        """By struct, those that the operator does not know."""
        return {
            record.name: unset
            for record, given, settings in self._incomplete
            if (unset := [name for name in record.fields if name not in given and name not in settings])
        }

    def put(self, into: Datum, offset: int, kind: Type, value: Any, path: str) -> None:
        assert isinstance(into.content, bytearray)
        if isinstance(kind, Pointer):
            self._put_pointer(into, offset, kind, value, path)
        elif isinstance(kind, Scalar):
            into.content[offset : offset + kind.size] = _scalar(kind, value, path)
        elif isinstance(kind, Record) and isinstance(value, Struct | Mapping):
            self._put_fields(into, offset, kind, value, path)
        elif isinstance(kind, ArrayOf) and (isinstance(value, list | tuple) or is_array(value)):
            if len(value) > kind.count:
                raise Error(f"{path} holds {kind.count} elements, not {len(value)}")
            if is_array(value):
                value = as_array(value, path)
                _check_element_type(kind.element, value.dtype, path)
            for index, item in enumerate(value):
                self.put(into, offset + index * kind.element.size, kind.element, item, f"{path}[{index}]")
        else:
            raise Error(
                f"{path} is {kind.name or 'a struct'}, which cannot be made from {type(value).__name__}"
            )

    def _put_pointer(self, into: Datum, offset: int, kind: Pointer, value: Any, path: str) -> None:
        target = self._pointee(kind, value, path)
        if isinstance(target, Datum):
            into.pointers.append((offset, target))
        else:
            self.put(into, offset, Scalar("an address", 4, "u"), target, path)

    def _put_fields(
        self, into: Datum, offset: int, record: Record, value: Struct | Mapping[str, Any], path: str
    ) -> None:
        """Every fuzzing case passes each field through here, so the usual ones take the shortest way."""
        given: Mapping[str, Any] = value.fields if isinstance(value, Struct) else value
        settings, content, words, members = self._settings, into.content, record.words, record.fields
        assert isinstance(content, bytearray)
        if is_interface := isinstance(value, Interface):
            if not given.keys() <= members.keys():
                place_factors(record, given := dict(given))
            self._leave_at_zero(record, given, settings)
        if settings:
            given, self._settings = {**given, **settings}, {}
        for name, original in given.items():
            item = original.value if type(original) in _WRAPPERS else original
            if type(item) is int and name in words and 0 <= item < 1 << 31:
                _pack_word(content, offset + words[name], item)
            elif (member := members.get(name)) is None:
                if name in settings or not is_interface:
                    failure = Unsupported if name in settings else Error
                    raise failure(unknown(f"field of struct {record.name}", name, members))
                if _is_needed(original):
                    raise Unsupported(f"struct {record.name} has no field {name}")
            elif not isinstance(member.type, Pointer):
                self._put_member(into, offset, member, item, f"{path}.{name}")
            elif item is not None:
                self._put_pointer(into, offset + member.offset, member.type, item, f"{path}.{name}")

    def _leave_at_zero(self, record: Record, given: Mapping[str, Any], settings: Settings) -> None:
        """Setting a known field to 0 stands for a caller that never sets it, as if the struct lacked it."""
        for name, value in settings.items():
            own = given.get(name)
            differs = value == 0 or (isinstance(own, Factor) and own.value != value)
            if differs and name in record.fields and _is_needed(own):
                raise Unsupported(f"{name} is set to {value}, and this case needs another value")
        if not record.fields.keys() <= given.keys():
            self._incomplete.append((record, given, settings))

    def _put_member(self, into: Datum, offset: int, member: Field, value: Any, path: str) -> None:
        if member.bits is None:
            return self.put(into, offset + member.offset, member.type, value, path)
        assert isinstance(into.content, bytearray)
        first, width = member.bits
        assert isinstance(member.type, Scalar)
        bits = _integer(member.type, width, value, path) << (8 * (offset + member.offset) + first)
        into.content[:] = (int.from_bytes(into.content, "little") | bits).to_bytes(into.size, "little")
        return None

    def _pointee(self, pointer: Pointer, value: Any, path: str) -> Datum | int:
        if isinstance(value, Buffer):
            return self._buffer(pointer, value, path)
        if isinstance(value, (Struct, Mapping)):
            return self._place(self._record_for(pointer, value, path), value, path)
        if value is None:
            return 0
        if is_array(value):
            value = as_array(value, path.rpartition(".")[2])
        if isinstance(value, np.ndarray | Resident):
            return self._buffer(pointer, In(value) if pointer.read_only else InOut(value), path)
        if isinstance(value, list | tuple) and isinstance(pointer.target, Pointer | Record):
            element = pointer.target
            return self._place(
                ArrayOf("an array", element.size * len(value), element, len(value)), value, path
            )
        if isinstance(value, str):
            if value not in self._program.image.addresses:
                raise Error(f"{path}: {unknown('symbol', value, self._program.image.addresses)}")
            return self._program.image.addresses[value]
        if isinstance(value, numbers.Integral):
            return int(value)
        raise Error(
            f"{path} is a pointer; pass an array, a struct, a symbol or None, not {type(value).__name__}"
        )

    def _record_for(self, pointer: Pointer, value: Struct | Mapping[str, Any], path: str) -> Record:
        if isinstance(pointer.target, Record) and pointer.target.fields:
            return pointer.target
        name = value.name if isinstance(value, Struct) else pointer.target and pointer.target.name
        if not name:
            raise Error(f'{path} is a void pointer, so name its struct: Struct("name", field=...)')
        if record := self._program.record(name, self._near):
            return record
        if isinstance(value, Interface):
            raise Unsupported(f"the sources have no struct {name}")
        raise Error(unknown("struct", name, self._program.record_names()))

    def _place(self, kind: Type, value: Any, path: str) -> Datum:
        """A struct, or an array of structs or pointers. A value is placed once for each of its types."""
        placed = self._structs.setdefault(id(value), [])
        for known, datum in placed:
            if known is kind or layout_of(known) == layout_of(kind):
                return datum
        placed.append((kind, datum := self._new(kind.size, path)))
        if isinstance(kind, Record):
            self._put_fields(datum, 0, kind, value, path)
        else:
            self.put(datum, 0, kind, value, path)
        return datum

    def _new(self, size: int, name: str) -> Datum:
        return self._add(Datum(size, bytearray(size), [], name))

    def _add(self, datum: Datum) -> Datum:
        datum.number = len(self._data)
        self._data.append(datum)
        self._names.add(datum.name)
        return datum

    def copies(self, kind: Type, value: Any, path: str, count: int) -> list[Datum]:
        """An argument that is passed by value, once for each core, since the function may change it."""
        first, *others = (self._new(kind.size, path) for _ in range(count))
        self.put(first, 0, kind, value, path)
        for each in first, *others:
            each.content, each.pointers, each.is_copy = first.content, first.pointers, True
        return [first, *others]

    def _buffer(self, pointer: Pointer, buffer: Buffer, path: str) -> Datum:
        name, array = buffer.name or path.rpartition(".")[2], buffer.data
        _check_element_type(pointer.target, buffer.dtype, name)
        key: object = (
            id(buffer) if array is None else (array.ctypes.data, array.shape, array.strides, array.dtype)
        )
        if resident := buffer.resident:
            resident.require_live()
            if (key := resident) not in self._buffers:
                raise Error(f"the buffer {name} belongs to another cluster")
        if (datum := self._buffers.get(key)) is None:
            size = math.prod(buffer.shape) * buffer.dtype.itemsize
            datum = self._buffers[key] = Datum(size, array, [], name, buffer, False, False, path)
            if name in self._names:
                self._name(datum, name)
            self._add(datum)
        elif datum.buffer and datum.buffer.memory != buffer.memory:
            raise Error(f"{name} and {datum.name} are one array, which cannot be in both L1 and L2")
        if buffer.is_output and not datum.is_output and array is not None and datum.name != name:
            # Results are looked up by the output's name, so an input gives that up.
            for other in self._data:
                if other.name == name and other is not datum and other.path and not other.is_output:
                    self._name(other, other.path, instead_of=name)
            datum.path = path
            self._name(datum, name)
        datum.writable |= not isinstance(buffer, In)
        datum.is_output |= buffer.is_output
        return datum

    def _name(self, datum: Datum, wanted: str, *, instead_of: str = "") -> None:
        """No two have one name. The second is called by its path, as in out.data."""
        taken = {instead_of, *(other.name for other in self._data if other is not datum)}
        numbered = (f"{datum.path}_{number}" for number in itertools.count(2))
        datum.name = next(
            name for name in itertools.chain([wanted, datum.path], numbered) if name not in taken
        )
        self._names.add(datum.name)


def place_factors(record: Record, given: dict[str, Any]) -> None:
    for name, item in list(given.items()):
        if type(item) is Factor and item.or_in in record.fields:
            given[item.or_in] = item if name in record.fields else given.pop(name)


def _is_needed(value: Any) -> bool:
    if isinstance(value, Factor):
        return value.value != 1
    return not isinstance(value, Spare) and value not in (None, 0)


@functools.lru_cache(1024)
def _check_element_type(kind: Type | None, dtype: np.dtype[Any], name: str) -> None:
    while isinstance(kind, ArrayOf):
        kind = kind.element
    if dtype == np.float64 and not (isinstance(kind, Scalar) and kind.kind == "f" and kind.size == 8):
        raise Error(
            f"{name} is float64, and the C code does not take double; convert it with .astype(np.float32)"
        )
    if dtype.hasobject or not dtype.isnative:
        raise Error(f"{name} has the type {dtype}, which C cannot read")
    if not isinstance(kind, Scalar) or kind.name == "char":
        return
    if kind.is_bfloat16:  # its bits will do too
        fits = dtype.itemsize == 2 and dtype.kind != "f"
    else:
        fits = dtype.itemsize == kind.size and (
            dtype.kind == kind.kind or {dtype.kind, kind.kind} <= set("biu")
        )
    if not fits:  # a library has one 16-bit type, and the cases in the other cannot run
        failure = Unsupported if is_half(dtype) and kind.size == 2 else Error
        raise failure(f"{name} is {dtype}, and the C code takes {kind.name}")


def _integer(kind: Scalar, width: int, value: Any, path: str) -> int:
    """The `width` bits of an integer, a bool or an enumerator."""
    if isinstance(value, str) and kind.enumerators:
        if value not in kind.enumerators:
            raise Error(f"{path}: {unknown('enumerator', value, kind.enumerators)}")
        value = kind.enumerators[value]
    if not isinstance(value, (int, np.integer, np.bool_)):
        raise Error(f"{path} is {kind.name}, which cannot be made from {type(value).__name__}")
    low, end = (
        (-1 << width - 1, 1 << width - 1) if kind.kind == "i" else (0, 2 if kind.kind == "b" else 1 << width)
    )
    if kind.enumerators and width == 32:  # C code treats an enum as an int, whatever its sign
        low, end = -1 << 31, 1 << 32
    if not low <= int(value) < end:
        what = f"is {kind.name}" if width == 8 * kind.size else f"has {width} bits"
        raise Error(f"{path} {what}, which cannot hold {value}")
    return int(value) % (1 << width)


def _scalar(kind: Scalar, value: Any, path: str) -> bytes:
    if type(value) not in (int, float) and is_array(value) and not value.shape:
        value = as_array(value, path).item()
    elif isinstance(value, np.generic) and is_half(value.dtype):
        value = value.item()
    if kind.kind in "biu":
        return _integer(kind, 8 * kind.size, value, path).to_bytes(kind.size, "little")
    if kind.kind == "f" and kind.size <= 8 and isinstance(value, numbers.Real):
        try:
            if kind.is_bfloat16:
                (bits,) = struct.unpack("<I", struct.pack("<f", value))
                return struct.pack("<H", (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)
            return struct.pack({2: "<e", 4: "<f", 8: "<d"}[kind.size], value)
        except OverflowError:
            raise Error(f"{path} is {kind.name}, which cannot hold {value}") from None
    raise Error(f"{path} is {kind.name}, which cannot be made from {type(value).__name__}")


def symbols_named(arguments: Iterable[Any]) -> set[str]:
    """The strings among the arguments. The link must keep what they name."""
    names, values = set(), list(arguments)
    for value in values:  # which grows as they are unpacked
        if type(value) is Spare:
            value = value.value
        if type(value) in _NAMELESS:
            continue
        if isinstance(value, Struct):
            values += value.fields.values()
        elif isinstance(value, str):
            names.add(value)
        elif isinstance(value, Mapping | list | tuple):
            values += value.values() if isinstance(value, Mapping) else value
    return {name for name in names if name.isidentifier()}
