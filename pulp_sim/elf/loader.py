"""Reads an ELF into an Image, and refuses one that is damaged or cannot run here."""

import io
import re
import struct
from typing import Any

from pulp_sim.elf.image import Image, Segment, Symbol, check_code_size
from pulp_sim.elf.migration import old_services
from pulp_sim.elf.sdk import sdk_image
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

_DATA_LIMIT = 128 << 20
_EM_RISCV = 243
_FLOAT_ABI_MASK, _FLOAT_ABI_SINGLE = 6, 2
_EXECUTABLE, _WRITABLE = 1, 2  # flags of a segment
_ALLOCATED = 2  # a flag of a section
_MAKE_AN_ADDRESS = 1, 23, 26  # R_RISCV_32, R_RISCV_PCREL_HI20 and R_RISCV_HI20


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
    functions, objects, red_zones = map(sorted, lists.values())
    hard_float, is_ours = (
        float_abi == _FLOAT_ABI_SINGLE,
        {RETURN_SYMBOL, USER_CODE_SYMBOL} <= addresses.keys(),
    )
    # Our runtime's entry is the first byte of L2, where the SDK has data.
    if file["e_type"] != "ET_EXEC" or not (is_ours or L2_BASE < file["e_entry"] < L2_BASE + _DATA_LIMIT):
        raise Error(f"{name} is not a program of the PULP SDK, or one of pulp-sim's runtime with its symbols")
    if not is_ours:
        return sdk_image(
            file, name, _loaded(file, name, "p_paddr"), addresses, functions, objects, hard_float
        )

    services = old_services(addresses, name)
    code, data = _code_and_data(file, name)
    for symbol in (*objects, *red_zones):
        places = [(L2_BASE, len(code)), *(segment[:2] for segment in data)]
        if not any(start <= symbol.address <= start + size - symbol.size for start, size in places):
            raise Error(f"{name} is damaged: {symbol.name} lies outside the program")
    isa = next((each for each in SETS if ISA_SYMBOL + each in addresses), isa)
    runtime = [(L2_BASE, addresses[USER_CODE_SYMBOL])]
    symbols = addresses, functions, objects, red_zones
    return Image(code, data, *symbols, runtime, hard_float, isa, None, services, _references(file, objects))


def _references(file: Any, objects: list[Symbol]) -> dict[int, int]:
    """An address alone would not do, since a compiler may name `big + 256` for the end of `big`."""
    positions = {each[:2]: position for position, each in enumerate(objects) if each.size}
    symbols = list(struct.iter_unpack("<4xII4x", file.get_section_by_name(".symtab").data()))
    return {
        address: positions[symbols[info >> 8]]
        for section in file.iter_sections("SHT_RELA")
        if file.get_section(section["sh_info"])["sh_flags"] & _ALLOCATED
        for address, info in struct.iter_unpack("<II4x", section.data())
        if info & 0xFF in _MAKE_AN_ADDRESS and symbols[info >> 8] in positions
    }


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


def _loaded(file: Any, name: str, where: str) -> list[tuple[Any, Segment]]:
    """Each segment with its header. `where` is the field that gives its address."""
    loaded = []
    for header in file.iter_segments("PT_LOAD"):
        address, size = header[where], header["p_memsz"]
        if not any(base <= address <= base + _DATA_LIMIT - size for base in (L1_BASE, L2_BASE)):
            raise Error(f"{name} has {size:,} bytes at {address:#x}, which do not fit in L1 or L2")
        if header["p_filesz"] > size or len(content := header.data()) != header["p_filesz"]:
            raise Error(f"{name} is truncated or damaged")
        loaded.append((header, Segment(address, size, content, bool(header["p_flags"] & _WRITABLE))))
    return loaded


def _code_and_data(file: Any, name: str) -> tuple[bytes, list[Segment]]:
    code, data = b"", []
    for header, segment in _loaded(file, name, "p_vaddr"):
        if header["p_flags"] & _EXECUTABLE and segment.address == L2_BASE:
            code = segment.content
        elif segment.size:
            data.append(segment)
    check_code_size(len(code), name)
    if any(L2_BASE <= segment.address < L2_BASE + round_up(len(code), PAGE) for segment in data):
        raise Error(f"{name} has data among its code; link it with `pulp-sim build`")
    return code, data
