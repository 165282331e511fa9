"""Writes the work on pointers' tags for a block. The rules are all in native/core/tags.h."""

from collections.abc import Callable

from pulp_sim.sim.machine.translation.regions import Block, Instruction
from pulp_sim.sim.machine.translation.writer import number

Group = list[tuple[Instruction, int]]  # accesses through one pointer, each with its distance from that


def _tag(register: int) -> str:
    return f"t[{register}]" if register else "0u"


def _is_step(it: Instruction) -> bool:
    """Whether it only adds a constant to a register."""
    return it.row.operation == "ADD" and it.rd == it.rs1 and not it.rs2 and not it.object


def _with_unread_tags(block: Block) -> set[int]:
    """The addresses of the instructions whose result's tag is replaced before anything reads it."""
    unread, replaced = set(), set[int]()
    for it in reversed(block):
        if not it.rd or it.rd in replaced:
            unread.add(it.pc)
        replaced.add(it.rd)
        if it.row.width or (it.pc not in unread and it.row.flow != "NONE"):
            replaced -= {it.rs1, it.rs2, it.rs3}
    return unread


def _groups(block: Block, is_in_line: Callable[[Instruction], bool]) -> list[Group]:
    groups: list[Group] = []
    pointers: dict[int, tuple[Group, int]] = {}  # by register: its group, and how far it moved
    for it in block:
        if it.row.width and is_in_line(it):
            is_indexed = it.rs3 and not it.row.post_increment
            group, moved = pointers.get(it.rs1, ([], 0)) if not is_indexed else ([], 0)
            groups += [group] * (not group)
            group.append((it, moved + it.imm * (not it.row.post_increment)))
            if not is_indexed:
                pointers[it.rs1] = group, moved
        if it.row.post_increment and it.rs3:
            pointers.pop(it.rs1, None)
        elif (it.row.post_increment or _is_step(it)) and it.rs1 in pointers:
            pointers[it.rs1] = pointers[it.rs1][0], pointers[it.rs1][1] + it.imm
        if not _is_step(it):
            pointers.pop(it.rd, None)
    return groups


class TagWriter:
    """One test covers a group of accesses. If it fails, the checkers look at each of them."""

    def __init__(self, block: Block, is_in_line: Callable[[Instruction], bool]) -> None:
        self._unread = _with_unread_tags(block)
        self._groups = {it.pc: group for group in _groups(block, is_in_line) for it, _ in group}

    def follow(self, it: Instruction, bits: Callable[[int], str]) -> str:
        """For any instruction but an access, before its effect."""
        if it.pc in self._unread or _is_step(it):
            return ""
        tags = ", ".join(map(_tag, (it.rs1, it.rs2, it.rs3)))
        flowed = f"flowed(FLOW_{it.row.flow}, {tags}, {bits(it.rs1)}, {bits(it.rs2)} + {number(it.imm)})"
        common = {"NONE": "0", "SUM": f"{_tag(it.rs1)} + {_tag(it.rs2)}"}  # these compile sooner
        return f"t[{it.rd}] = {f'tag_for({it.object}, 0)' if it.object else common.get(it.row.flow, flowed)};"

    def bounds(self, it: Instruction, address: str) -> tuple[str, str]:
        """A statement for before an access, and the variable that then says whether it is in its object."""
        group = self._groups[it.pc]
        first, own = group[0]
        inside, low = f"inside_{first.pc:x}", min(distance for _, distance in group)
        if it is not first:
            return "", inside
        size = max(distance + each.row.width for each, distance in group) - low
        tag = _tag(it.rs1) if it.row.post_increment else f"{_tag(it.rs1)} + {_tag(it.rs3)}"
        return f"bool {inside} = is_within(bounds, {tag}, {address} + {number(low - own)}, {size});", inside

    def move(self, it: Instruction) -> str:
        """For an access at `offset`."""
        place, is_store = f"tags_of_memory + offset, {it.row.width}", it.row.operation == "STORE"
        stored = f"STORE({place}, {_tag(it.rs2)});" * is_store
        moved = f"t[{it.rs1}] += t[{it.rs3}];" * bool(it.row.post_increment and it.rs1 and it.rs3)
        return stored + moved + f"t[{it.rd}] = LOAD({place}, 0);" * (it.pc not in self._unread)
