"""C types as the guest lays them out, read from DWARF."""

import functools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pulp_sim.model.values import element

Die = Any

_QUALIFIERS = {
    f"DW_TAG_{tag}" for tag in ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")
}
_RECORDS = ("DW_TAG_structure_type", "DW_TAG_union_type")
_KINDS = {2: "b", 3: "c", 4: "f", 5: "i", 6: "i", 7: "u", 8: "u", 16: "u"}  # by DW_ATE_*


@dataclass(eq=False)
class Type:
    name: str
    size: int


@dataclass(eq=False)
class Scalar(Type):
    kind: str  # as numpy's: b, c, f, i or u, and V for any other
    enumerators: dict[str, int] = field(default_factory=dict)

    @property
    def is_bfloat16(self) -> bool:
        return self.kind == "f" and self.name in ("__bf16", "float16alt")


@dataclass(eq=False)
class Pointer(Type):
    target: Type | None = None  # None for void and for functions
    read_only: bool = False


@dataclass(eq=False)
class ArrayOf(Type):
    element: Type
    count: int


class Field(NamedTuple):
    offset: int
    type: Type
    bits: tuple[int, int] | None = None  # of a bit-field: the first, counted from `offset`, and how many


@dataclass(eq=False)
class Record(Type):
    fields: dict[str, Field] = field(default_factory=dict)

    @functools.cached_property
    def words(self) -> dict[str, int]:
        """The offsets of the fields that are plain 32-bit integers."""
        return {
            name: offset
            for name, (offset, kind, bits) in self.fields.items()
            if type(kind) is Scalar and kind.size == 4 and kind.kind in "iu" and not bits
        }


class Signature(NamedTuple):
    parameters: list[tuple[str, Type]]
    result: Type | None
    variadic: bool
    prototyped: bool = True  # a function defined in K&R style is not, and gets its floats as doubles


def layout_of(kind: Type | None, depth: int = 2) -> object:
    """Equal for one type wherever it was read from, and different for types that are laid out differently."""
    if isinstance(kind, Record) and depth:
        return kind.size, *(
            (name, f.offset, f.bits, layout_of(f.type, depth - 1)) for name, f in kind.fields.items()
        )
    if isinstance(kind, ArrayOf):
        return kind.count, layout_of(kind.element, depth)
    if isinstance(kind, Pointer) and depth:
        return "*", layout_of(kind.target, depth - 1)
    return kind and (kind.name, kind.size)


def attribute(die: Die, name: str, default: Any = None) -> Any:
    found = die.attributes.get(f"DW_AT_{name}")
    return default if found is None else found.value


def origin(die: Die) -> Die:
    """Inlined and cloned things leave their name and type with the original."""
    while "DW_AT_abstract_origin" in die.attributes:
        die = die.get_DIE_from_attribute("DW_AT_abstract_origin")
    return die


def name_of(die: Die) -> str:
    return str(attribute(origin(die), "name", b"").decode(errors="replace"))


def _below(die: Die) -> Die:
    return die.get_DIE_from_attribute("DW_AT_type") if "DW_AT_type" in die.attributes else None


class TypeReader:
    def __init__(self) -> None:
        self._seen: dict[int, Type] = {}

    def type_of(self, die: Die) -> Type | None:
        """Of a variable, a member, a function's result or a pointer's target."""
        return self.read(_below(origin(die)))

    def signature(self, function: Die) -> Signature:
        children = list(origin(function).iter_children())
        parameters = [child for child in children if child.tag == "DW_TAG_formal_parameter"]
        return Signature(
            [(name_of(child), self.type_of(child) or Type("void", 0)) for child in parameters],
            self.type_of(function),
            any(child.tag == "DW_TAG_unspecified_parameters" for child in children),
            bool(attribute(origin(function), "prototyped")),
        )

    def read(self, die: Die) -> Type | None:
        alias = ""
        while die is not None and die.tag in _QUALIFIERS:
            alias, die = name_of(die) or alias, _below(die)
        if die is None or die.tag == "DW_TAG_subroutine_type":
            return None
        if die.offset in self._seen:
            return self._seen[die.offset]
        name, size = name_of(die) or alias, attribute(die, "byte_size", 0)
        if die.tag == "DW_TAG_pointer_type":
            return self._pointer(die)
        if die.tag in _RECORDS:
            self._seen[die.offset] = record = Record(name, size)
            record.fields = self._fields(die)
            return record
        if die.tag == "DW_TAG_array_type":
            return self._array(die)
        if die.tag == "DW_TAG_enumeration_type":
            values = {name_of(child): attribute(child, "const_value") for child in die.iter_children()}
            base = self.type_of(die)
            signed = base.kind == "i" if isinstance(base, Scalar) else min(values.values(), default=0) < 0
            return Scalar(name, size, "i" if signed else "u", values)
        return Scalar(name, size, _KINDS.get(attribute(die, "encoding"), "V"))

    def _pointer(self, die: Die) -> Pointer:
        self._seen[die.offset] = pointer = Pointer("a pointer", 4)
        pointer.target, below = self.type_of(die), _below(die)
        while below is not None and (below.tag in _QUALIFIERS or below.tag == "DW_TAG_array_type"):
            pointer.read_only |= below.tag == "DW_TAG_const_type"
            below = _below(below)
        return pointer

    def _array(self, die: Die) -> Type:
        whole = self.type_of(die) or Type("void", 0)
        for axis in reversed(list(die.iter_children())):
            last = attribute(axis, "upper_bound")
            count = attribute(axis, "count", last + 1 if isinstance(last, int) else 0)
            count = count if isinstance(count, int) else 0  # variable length
            whole = ArrayOf(f"{whole.name}[]", whole.size * count, whole, count)
        return whole

    def _fields(self, record: Die) -> dict[str, Field]:
        fields: dict[str, Field] = {}
        for member in record.iter_children():
            if member.tag != "DW_TAG_member" or (kind := self.type_of(member)) is None:
                continue
            offset, bits = attribute(member, "data_member_location", 0), None
            if width := attribute(member, "bit_size"):
                from_top = attribute(member, "bit_offset")  # before DWARF 5
                first = kind.size * 8 - width - from_top if from_top is not None else 0
                bits = attribute(member, "data_bit_offset", first), width
            if name := name_of(member):
                fields[name] = Field(offset, kind, bits)
            elif isinstance(kind, Record):
                fields |= {name: f._replace(offset=f.offset + offset) for name, f in kind.fields.items()}
        return fields


def path_to(name: str, kind: Type | None, offset: int) -> str:
    """The part of a variable at an offset, as C writes it: `job.taps[2]`."""
    if isinstance(kind, ArrayOf) and kind.element.size:
        index, rest = divmod(offset, kind.element.size)
        return path_to(element(name, (index,)), kind.element, rest)
    if isinstance(kind, Record):
        for member, (start, inner, _) in kind.fields.items():
            if start <= offset < start + inner.size:
                return path_to(f"{name}.{member}", inner, offset - start)
        return f"{name}.(padding)"
    return name
