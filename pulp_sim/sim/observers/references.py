"""Finds the pointers to statics in a binary that has no relocations to tell of them.

An instruction that makes a constant address is a reference, and so is a word of data that holds one. Its
static is the one that it is first used on, since the address may be the end of an array, or lie before its
start. But a compiler reaches neighbouring statics from one anchor, so an instruction counts only if all the
constants that its function adds to it stay in one static.
"""

import bisect
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from pulp_sim.elf.image import Image
from pulp_sim.isa.operands import SP
from pulp_sim.isa.table import table_of
from pulp_sim.model.target import L1_BASE, L2_BASE, PAGE
from pulp_sim.sim.machine.machine import Machine
from pulp_sim.sim.machine.translation.hot import instructions_at
from pulp_sim.sim.machine.translation.regions import Instruction

_FRAME_REGISTERS = SP, 8
_ARGUMENTS = range(10, 18)
_KEPT_BY_CALLS = frozenset((0, SP, 8, 9, *range(18, 28)))
_VISITS = 2  # of one instruction with different constants added: a loop would add ever more


class Known(NamedTuple):
    """What a register holds. A choice between two statics may be compiled as anchor + (flag << n)."""

    value: int
    is_exact: bool = True  # or else it is 0, this value, or a multiple of it


Registers = Mapping[int, Known]


class _Function:
    def __init__(self, instructions: Mapping[int, Instruction]) -> None:
        self._instructions = instructions
        self._next = {pc: self._successors(it) for pc, it in instructions.items()}
        self._reloads: dict[tuple[int, int], list[Instruction]] = {}  # by the place in the frame
        for it in instructions.values():
            if it.row.operation == "LOAD" and it.rs1 in _FRAME_REGISTERS:
                self._reloads.setdefault((it.rs1, it.imm), []).append(it)
        self._known = self._propagate_constants()

    def _successors(self, it: Instruction) -> list[int]:
        if it.row.operation == "JUMP_REGISTER" and not it.rd and it.rs1 != 1:  # a switch
            return list(self._instructions)
        following = [*it.successors, *[it.next] * bool(it.transfers_control and it.rd)]
        return [pc for pc in following if pc in self._instructions]

    def _propagate_constants(self) -> dict[int, Registers]:
        """Before each instruction."""
        entry = next(iter(self._instructions))
        known: dict[int, Registers] = {entry: {0: Known(0)}}
        changed = {entry}
        while changed:
            changed.remove(pc := min(changed))
            after = _after(self._instructions[pc], known[pc])
            for to in self._next[pc]:
                common = dict(after.items() & known[to].items()) if to in known else after
                if common != known.get(to):
                    known[to] = common
                    changed.add(to)
        return known

    def constant_of(self, it: Instruction) -> int | None:
        made = _result(it, self._known.get(it.pc, {})) if it.rd and it.row.flow == "SUM" else None
        return made.value if made and made.is_exact else None

    def uses(self, source: Instruction, address: int) -> Iterator[int]:
        """Each address that is accessed or handed on, with all that is not constant taken for 0."""
        todo = [(to, source.rd, address) for to in self._next[source.pc]]
        seen, visits = set(), Counter[tuple[int, int]]()
        while todo:
            pc, register, address = state = todo.pop()
            if state in seen or visits[pc, register] == _VISITS:
                continue
            seen.add(state)
            visits[pc, register] += 1
            it, known = self._instructions[pc], self._known.get(pc, {})
            sums = [address + added for added in _added(it, register, known)]
            if it.row.width:
                yield from [address] * bool(sums) if it.row.post_increment else sums
                carried = [(register, each) for each in sums if it.row.post_increment and it.rs1 == register]
            else:
                is_reference = _is_address(self.constant_of(it))
                carried = [(it.rd, each) for each in sums if not is_reference]
            if it.row.operation == "STORE" and it.rs2 == register:
                yield address
                reloads = self._reloads.get((it.rs1, it.imm), ())
                todo += [(to, load.rd, address) for load in reloads for to in self._next[load.pc]]
            elif register in _ARGUMENTS and it.transfers_control and (it.rd or not self._next[pc]):
                yield address
            if register != it.rd and not (it.row.post_increment and register == it.rs1):
                carried.append((register, address))
            todo += [(to, *each) for to in self._next[pc] for each in carried]


def _result(it: Instruction, known: Registers) -> Known | None:
    exact = [known[n].value if n in known and known[n].is_exact else None for n in (it.rs1, it.rs2)]
    if it.row.flow == "SUM" and exact[0] is not None and exact[1] is not None:
        return Known(exact[0] + exact[1] + it.imm + it.pc * (it.row.mnemonic == "auipc") & 0xFFFF_FFFF)
    if it.row.flow == "LEFT" and not it.rs2:
        return Known(1 << it.imm, is_exact=False)
    if it.row.flow == "AND" and (mask := (exact[0] or exact[1] or 0) + it.imm):
        return Known(mask, is_exact=False)
    return None


def _after(it: Instruction, known: Registers) -> Registers:
    is_call, moved = it.transfers_control and it.rd, it.rs1 * it.row.post_increment
    after = {n: each for n, each in known.items() if not is_call or n in _KEPT_BY_CALLS}
    for written in {it.rd, moved} - {0}:
        after.pop(written, None)
    if it.rd and (result := _result(it, known)):
        after[it.rd] = result
    return after


def _added(it: Instruction, register: int, known: Registers) -> list[int]:
    """What the instruction may add to a pointer in the register. Nothing if it does not take it as one."""
    if it.row.width or it.row.flow in ("SUM", "DIFFERENCE"):
        pair = it.rs1, it.rs3 if it.row.width else it.rs2
        if register not in pair:
            return []
        other, sign = known.get(sum(pair) - register), -1 if it.row.flow == "DIFFERENCE" else 1
        values = [0] if other is None else [other.value, *[0] * (not other.is_exact)]
        return [it.imm + sign * value for value in values]
    return [0] * (it.row.flow != "NONE" and register in (it.rs1, it.rs2, it.rs3))


def _is_address(value: int | None) -> bool:
    return value is not None and any(-PAGE <= value - base < 1 << 26 for base in (L1_BASE, L2_BASE))


def _user_functions(machine: Machine) -> Iterator[dict[int, Instruction]]:
    program, sizes, spans = machine.program, machine.decoded["size"].tolist(), []
    for start, size, _ in program.image.functions:
        if size and not program.is_runtime(start) and all(map(machine.holds_code, (start, start + size - 1))):
            spans.append(pcs := [start & ~1])
            while (following := pcs[-1] + sizes[(pcs[-1] - L2_BASE) // 2]) < start + size:
                pcs.append(following)
    positions = frozenset((pc - L2_BASE) // 2 for pcs in spans for pc in pcs)
    instructions = instructions_at(machine.decoded, table_of(machine.isa), positions)
    return ({pc: instructions[pc] for pc in pcs} for pcs in spans)


def _static_at(image: Image, address: int) -> int | None:
    after = bisect.bisect_right(image.objects, address, key=lambda each: each.address)
    return after if after and address < sum(image.objects[after - 1][:2]) else None


def find_references(machine: Machine) -> dict[int, int | None]:
    """By the place of each: the address that it makes, None if that may be an anchor, or 0 for data."""
    image, found = machine.program.image, {}
    # A symbol of the linker script may stand for the start of a whole section.
    named = {each.name for each in image.objects}
    bounds = {address for name, address in image.addresses.items() if name not in named}
    for instructions in _user_functions(machine) if image.objects else ():
        function = _Function(instructions)
        # In a frame of that kind, the places of spilled registers cannot be told.
        is_large = any(it.rd == SP and it.rs2 for it in instructions.values())
        for it in instructions.values():
            if (address := function.constant_of(it)) and _is_address(address):
                statics = {_static_at(image, each & 0xFFFF_FFFF) for each in function.uses(it, address)}
                is_sure = len(statics) == 1 and not is_large and address not in bounds
                found[it.pc] = address if is_sure else None
    for segment in image.data if image.objects else ():
        words = np.frombuffer(segment.content, "<u4", len(segment.content) // 4)
        for index in np.flatnonzero((words >= L1_BASE) & (words <= sum(image.objects[-1][:2]))).tolist():
            place, address = segment.address + 4 * index, int(words[index])
            is_data = (
                not machine.holds_code(place)
                or machine.instruction(place).operation == machine.lib.OP_ILLEGAL
            )
            if is_data and _static_at(image, address) and address not in bounds:
                found[place] = 0
    return found
