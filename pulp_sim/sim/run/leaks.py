"""Finds the heap blocks that a kernel loses, or that it piles up from call to call."""

import bisect
from collections.abc import Iterable, Sequence

import numpy as np

from pulp_sim.findings.facts import Leak
from pulp_sim.findings.finding import Finding
from pulp_sim.sim.machine.memory import Block, Memory
from pulp_sim.sim.reporter import Reporter


def unreachable(memory: Memory, blocks: Sequence[Block], roots: Iterable[tuple[int, int]]) -> list[Block]:
    """The blocks that no chain of pointers leads to from the `roots`, each an address and a size."""
    lost, to_scan = sorted(blocks, key=lambda block: block.address), list(roots)
    while lost and to_scan:
        address, size = to_scan.pop()
        words = np.frombuffer(memory.read(address & ~3, size & ~3), "<u4")
        for word in np.unique(words[(words >= lost[0].address) & (words <= lost[-1].end)]).tolist():
            position = bisect.bisect_right(lost, word, key=lambda block: block.address) - 1
            if position >= 0 and word <= lost[position].end:
                block = lost.pop(position)
                to_scan.append((block.address, block.size))
    return lost


def statics_of(memory: Memory) -> list[tuple[int, int]]:
    return [(s.address, s.size) for region in memory.regions for s in region.segments if s.writable]


def piled_up(kept: Sequence[Sequence[Block]]) -> list[Block]:
    """The last call's new blocks, if each of three calls has added some. Two may fill a double buffer."""
    if len(kept) < 3 or not 0 < len(kept[-3]) < len(kept[-2]) < len(kept[-1]):
        return []
    old = set(map(id, kept[-2]))
    return [block for block in kept[-1] if id(block) not in old]


def leak(block: Block, reporter: Reporter, *, piles_up: bool) -> Finding:
    return Finding(Leak(reporter.object(block), piles_up), reporter.site(block.allocated_at))
