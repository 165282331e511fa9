"""Chooses where a guest's register is held as a float, and where as bits. Only speed depends on that.

It matters where floats live in the integer registers, since each move between the host's two files costs.
"""

from collections.abc import Iterator

from pulp_sim.isa.operands import FIRST_FLOAT
from pulp_sim.sim.machine.translation.regions import Instruction, Region

FLOAT_FILE = frozenset(range(FIRST_FLOAT, 2 * FIRST_FLOAT))


def float_writers(region: Region) -> set[int]:
    """The addresses of float arithmetic, and of each load or copy whose next reader takes it as a float."""
    wanted_at: dict[int, set[int]] = {start: set() for start in region.blocks}
    writers: set[int] = set()
    for start, block in [*reversed(region.blocks.items())] * 2:  # the second pass goes round the loops
        wanted = {n for to in block[-1].successors for n in wanted_at.get(to, ())}
        for it in reversed(block):
            is_moved = it.row.width == 4 or it.row.operation == "ADD"
            if it.rd >= FIRST_FLOAT or (it.rd and it.computes_float) or (is_moved and it.rd in wanted):
                writers.add(it.pc)
            wanted.discard(it.rd)
            for role, register in enumerate((it.rs1, it.rs2, it.rs3), 1):
                if register and f"fs{role}" in it.row.effect:
                    wanted.add(register)
                elif (it.row.operation, role) != ("STORE", 2):  # a store takes either kind
                    wanted.discard(register)
        wanted_at[start] = wanted
    return writers


def floats_at_each_block(region: Region, writers: set[int]) -> dict[int, frozenset[int]]:
    """A block begins with the floats of all that lead to it, but a loop needs no moves to go round."""
    floats_at: dict[int, frozenset[int]] = {}
    going_round = _written_in_loops(region, writers)
    for start, block in region.blocks.items():
        floats = set(floats_at.get(start, FLOAT_FILE))
        _apply(floats, going_round.get(start, {}))
        floats_at[start] = frozenset(floats)
        _apply(floats, dict(each for it in block for each in _writes(it, writers)))
        for to in block[-1].successors:
            if to > start and to in region.blocks:
                floats_at[to] = floats_at.get(to, FLOAT_FILE) | floats
    return floats_at


def _written_in_loops(region: Region, writers: set[int]) -> dict[int, dict[int, bool]]:
    """For the head of each loop: the registers that the loop writes, and whether as a float the last time."""
    last_writes: dict[int, tuple[int, bool]] = {}
    found = {}
    for start, block in region.blocks.items():
        last_writes |= {n: (start, is_float) for it in block for n, is_float in _writes(it, writers)}
        for head in block[-1].successors:
            if head <= start and head not in found:
                found[head] = {n: is_float for n, (at, is_float) in last_writes.items() if at >= head}
    return found


def _writes(it: Instruction, writers: set[int]) -> Iterator[tuple[int, bool]]:
    if it.row.post_increment:
        yield it.rs1, False
    yield it.rd, it.pc in writers


def _apply(floats: set[int], writes: dict[int, bool]) -> None:
    floats.difference_update(writes)
    floats.update(register for register, is_float in writes.items() if is_float)
