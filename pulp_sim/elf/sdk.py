"""The image of a binary that was linked with the PULP SDK. Its symbols and its sections may be missing."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pulp_sim.elf.image import Image, SdkLayout, Segment, Span, Symbol, check_code_size
from pulp_sim.isa.sets import extensions_of, set_for
from pulp_sim.model.target import L1_BASE, L2_BASE, PERIPHERALS, round_up
from pulp_sim.support.errors import Error

_WRITE, _ALLOCATED, _EXECUTE = 1, 2, 4  # flags of a section
_SEGMENT_EXECUTES = 1
_LARGEST_ALIAS = 64 << 10
_MARCH = re.compile(rb"-march=(rv32\w+)", re.IGNORECASE)
# The SDK's own functions, those of its C library, and the compiler's.
_RUNTIME = re.compile(
    r"(__|pos_|pi_|pmsis_|_start$)"
    r"|(mem(set|cpy|move|cmp)|str(n?cmp|len|cpy|cat|chr|c?spn)|v?(f|sn?)?printf|puts|putchar|fputc|exit|abort)$"
)


def sdk_image(
    file: Any,
    name: str,
    loaded: Sequence[tuple[Any, Segment]],
    addresses: dict[str, int],
    functions: list[Symbol],
    objects: list[Symbol],
    hard_float: bool,
) -> Image:
    sections = [each for each in file.iter_sections() if each["sh_flags"] & _ALLOCATED and each["sh_size"]]
    spans = {each.name: (each["sh_addr"], each["sh_addr"] + each["sh_size"]) for each in sections}
    data, alias_sizes = [], [4, 4]
    for header, segment in loaded:
        data.append(segment._replace(writable=True))
        address = header["p_vaddr"]
        if (
            address < _LARGEST_ALIAS
        ):  # the controller's is loaded where the alias points, and the cluster's is not
            alias_sizes[segment.address == L2_BASE + address] = min(address + segment.size, _LARGEST_ALIAS)
            address += L1_BASE * (segment.address != L2_BASE + address)
        if L1_BASE <= address < L1_BASE + PERIPHERALS and address != segment.address:
            data.append(segment._replace(address=address, writable=True))

    executable = list(_executable(sections, loaded, addresses))
    check_code_size(max((end - L2_BASE for _, end in executable), default=0), name)
    if not any(start <= file["e_entry"] < end for start, end in executable):
        raise Error(f"{name} is damaged: it has no code at its entry point")
    constants = [spans[s.name] for s in sections if not s["sh_flags"] & _WRITE and s.name != ".vectors"]
    stack = addresses.get("stack_start", 0), addresses.get("stack", 0)
    l1_end = addresses.get("__l1_heap_start", 0) + addresses.get("__l1_heap_size", 0)
    layout = SdkLayout(
        file["e_entry"],
        round_up(l1_end - L1_BASE, 4) if "__l1_heap_size" in addresses else 0,
        next((span for span in (stack, spans.get(".stack")) if span and _is_in(data, span)), None),
        (alias_sizes[0], alias_sizes[1]),
        [span for span in constants if _is_in(data, span)],
    )
    if not 0 <= layout.l1_size <= PERIPHERALS:
        raise Error(f"{name} is damaged: it gives L1 a size of {layout.l1_size:,} bytes")
    objects = [each for each in objects if _is_in(data, (each.address, each.address + each.size))]
    runtime = _runtime(executable, functions)
    code, isa = _code(data, executable), _isa(file, name, hard_float)
    return Image(code, data, addresses, functions, objects, [], runtime, hard_float, isa, layout)


def _is_in(data: Sequence[Segment], span: Span) -> bool:
    return any(each.address <= span[0] < span[1] <= each.address + each.size for each in data)


def _executable(
    sections: Sequence[Any], loaded: Sequence[tuple[Any, Segment]], addresses: dict[str, int]
) -> Iterator[Span]:
    places = [(each["sh_addr"], each["sh_size"]) for each in sections if each["sh_flags"] & _EXECUTE]
    places = places or [segment[:2] for header, segment in loaded if header["p_flags"] & _SEGMENT_EXECUTES]
    for address, size in places:
        # The section with the cluster's start-up code goes on with all the data of L2.
        last = addresses.get("__cluster_text_end", 0)
        if address >= L2_BASE:
            yield address, last if address <= last < address + size else address + size


def _code(data: Sequence[Segment], executable: Sequence[Span]) -> bytes:
    """The data between the instructions is left as zeros, which are illegal to run."""
    code = bytearray(max(end for _, end in executable) - L2_BASE)
    for start, end in executable:
        for segment in data:
            if segment.address <= start < segment.address + segment.size:
                part = segment.content[start - segment.address : end - segment.address]
                code[start - L2_BASE : start - L2_BASE + len(part)] = part
    return bytes(code)


def _runtime(executable: Sequence[Span], functions: Sequence[Symbol]) -> list[Span]:
    """The functions of the SDK, and what lies between functions, which is its assembly."""
    users = [each for each in functions if each.size and not _RUNTIME.match(each.name)]
    if not users:  # it is stripped, so nothing can be told apart
        return []
    starts = [L2_BASE, *(each.address + each.size for each in users)]
    ends = [*(each.address for each in users), max(end for _, end in executable)]
    return [(start, end) for start, end in zip(starts, ends, strict=True) if start < end]


def _isa(file: Any, name: str, hard_float: bool) -> str:
    """PULP's compilers record -march only in the debug information. The SDK needs Xpulp in any case."""
    strings = file.get_section_by_name(".debug_str")
    for march in {found.decode() for found in _MARCH.findall(strings.data() if strings else b"")}:
        set_for(march, name)  # refuses extensions that cannot run here
        hard_float |= "f" in extensions_of(march, name)
    return "xpulpv2" if hard_float else "xgap9"
