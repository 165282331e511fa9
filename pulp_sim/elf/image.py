"""What the loader needs of an ELF: its segments and symbols, checked."""

import io
import re
import struct
from dataclasses import dataclass
from typing import Any, NamedTuple

from pulp_sim.isa.sets import SETS, STANDARD, set_for, unsupported_code
from pulp_sim.model.target import (
    ISA_SYMBOL,
    L1_BASE,
    L2_BASE,
    PAGE,
    RED_ZONE_SYMBOL,
    RETURN_SYMBOL,
    USER_CODE_SYMBOL,
    round_up,
)
from pulp_sim.support.errors import Error

CODE_LIMIT = 8 << 20
_DATA_LIMIT = 128 << 20
_EM_RISCV = 243
_FLOAT_ABI_MASK, _FLOAT_ABI_SINGLE = 6, 2
_EXECUTABLE, _WRITABLE = 1, 2


class Segment(NamedTuple):
    address: int
    size: int
    content: bytes  # zeros follow
    writable: bool


class Symbol(NamedTuple):
    address: int
    size: int
    name: str


@dataclass(frozen=True)
class Image:
    code: bytes  # at L2_BASE
    data: list[Segment]
    addresses: dict[str, int]
    functions: list[Symbol]  # each list is sorted
    objects: list[Symbol]
    red_zones: list[Symbol]
    hard_float: bool
    isa: str


def read_image(elf: bytes, name: str) -> Image:
    from elftools.elf.elffile import ELFFile

    if elf[:4] != b"\x7fELF":
        raise Error(f"{name} is not an ELF file")
    if len(elf) < 52:
        raise Error(f"{name} is truncated")
    if elf[5] != 1 or struct.unpack_from("<H", elf, 18)[0] != _EM_RISCV:
        raise unsupported_code(name, "a processor other than RISC-V")
    if elf[4] != 1:
        raise unsupported_code(name, "64-bit code")
    try:
        return _read(ELFFile(io.BytesIO(elf)), name)
    except Error:
        raise
    except Exception as error:  # a damaged file can make the parser raise anything
        raise Error(f"{name} is truncated or damaged: {error}") from None


def _read(file: Any, name: str) -> Image:
    isa = STANDARD
    for section in file.iter_sections():
        is_attributes = section.name == ".riscv.attributes"
        if is_attributes and (found := re.search(rb"rv\d+\w+", section.data())):
            isa = set_for(found[0].decode(), name)
    float_abi = file["e_flags"] & _FLOAT_ABI_MASK
    if float_abi > _FLOAT_ABI_SINGLE:
        raise unsupported_code(name, "the double-float calling convention")

    addresses: dict[str, int] = {}
    lists: dict[str, list[Symbol]] = {"STT_FUNC": [], "STT_OBJECT": [], RED_ZONE_SYMBOL: []}
    for kind, is_global, symbol in _symbols(file):
        if symbol.name.startswith(RED_ZONE_SYMBOL):
            kind = RED_ZONE_SYMBOL
        elif is_global or symbol.name not in addresses:
            addresses[symbol.name] = symbol.address
        lists.get(kind, []).append(symbol)
    if file["e_type"] != "ET_EXEC" or not {RETURN_SYMBOL, USER_CODE_SYMBOL} <= addresses.keys():
        raise Error(f"{name} was not linked with pulp-sim's runtime, or is stripped; use `pulp-sim build`")

    code, data = _segments(file, name)
    for symbol in (*lists["STT_OBJECT"], *lists[RED_ZONE_SYMBOL]):
        places = [(L2_BASE, len(code)), *(segment[:2] for segment in data)]
        if not any(start <= symbol.address <= start + size - symbol.size for start, size in places):
            raise Error(f"{name} is damaged: {symbol.name} lies outside the program")
    functions, objects, red_zones = map(sorted, lists.values())
    isa = next((each for each in SETS if ISA_SYMBOL + each in addresses), isa)
    return Image(code, data, addresses, functions, objects, red_zones, float_abi == _FLOAT_ABI_SINGLE, isa)


def _symbols(file: Any) -> list[tuple[str, bool, Symbol]]:
    """Unpacked here: there are tens of thousands of labels, and pyelftools takes 40 us for each."""
    table = file.get_section_by_name(".symtab")
    if table is None:
        return []
    names = table.stringtable.data()
    found = []
    for offset, address, size, info, _, section in struct.iter_unpack("<IIIBBH", table.data()):
        is_global, kind = info >> 4 != 0, {1: "STT_OBJECT", 2: "STT_FUNC"}.get(info & 15, "")
        if section and (is_global or kind):
            name = names[offset : names.index(0, offset)].decode(errors="replace")
            found.append((kind, is_global, Symbol(address, size, name)))
    return found


def _segments(file: Any, name: str) -> tuple[bytes, list[Segment]]:
    code, data = b"", []
    for segment in file.iter_segments("PT_LOAD"):
        address, size = segment["p_vaddr"], segment["p_memsz"]
        if not any(base <= address <= base + _DATA_LIMIT - size for base in (L1_BASE, L2_BASE)):
            raise Error(f"{name} has {size:,} bytes at {address:#x}, which do not fit in L1 or L2")
        if segment["p_filesz"] > size or len(content := segment.data()) != segment["p_filesz"]:
            raise Error(f"{name} is truncated or damaged")
        if segment["p_flags"] & _EXECUTABLE and address == L2_BASE:
            code = content
        elif size:
            data.append(Segment(address, size, content, bool(segment["p_flags"] & _WRITABLE)))
    if not 0 < len(code) <= CODE_LIMIT:
        raise Error(f"{name} must have between 1 byte and {CODE_LIMIT >> 20} MiB of code")
    if any(L2_BASE <= segment.address < L2_BASE + round_up(len(code), PAGE) for segment in data):
        raise Error(f"{name} has data among its code; link it with `pulp-sim build`")
    return code, data
