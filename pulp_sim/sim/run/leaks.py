"""Finds the heap blocks that a kernel loses, or that it piles up from call to call."""

from collections.abc import Iterable, Iterator

from pulp_sim.findings.facts import Leak
from pulp_sim.findings.finding import Finding
from pulp_sim.sim.machine.chip import MASTER, Chip
from pulp_sim.sim.machine.objects import Block


class Leaks:
    """For one series of calls."""

    def __init__(self, chip: Chip, calls: int) -> None:
        self._chip, self._machine, self._objects = chip, chip.machine, chip.machine.objects
        self._may_pile_up = calls >= 3
        self._kept: list[list[Block]] = []  # after each call

    def _unreached(self, roots: Iterable[tuple[int, int]]) -> list[Block]:
        """Those that these roots do not lead to either. Each root is an address and a size."""
        if not all(self._chip.lib.leaks_follow(self._machine.state, *root) for root in roots):
            return []
        return [
            each for each in self._objects.on_the_heap(*self._machine.memory.regions) if not each.is_reached
        ]

    def after_call(self, structs: Iterable[tuple[int, int]], returned: object) -> Iterator[Finding]:
        """It frees the blocks that no static leads to. Those that the call gives back are the caller's."""
        regions = self._machine.memory.regions
        if not self._chip.lib.leaks_begin(self._machine.state):
            return
        statics = ((s.address, s.size) for region in regions for s in region.segments if s.writable)
        if loose := self._unreached(statics):
            yield from (
                self._leak(each, False) for each in self._unreached(structs) if each.address != returned
            )
        for block in loose:
            self._chip.release(MASTER, block.address)
        if self._may_pile_up:
            self._kept.append(self._objects.on_the_heap(*regions))
            yield from (self._leak(block, True) for block in self._piled_up())

    def _piled_up(self) -> list[Block]:
        """The last call's new blocks, if each of three calls has added some. Two may fill a double buffer."""
        kept = self._kept
        if len(kept) < 3 or not 0 < len(kept[-3]) < len(kept[-2]) < len(kept[-1]):
            return []
        old = set(kept[-2])
        return [block for block in kept[-1] if block not in old]

    def _leak(self, block: Block, piles_up: bool) -> Finding:
        return Finding(Leak(self._objects.described(block), piles_up), self._objects.site(block.allocated_at))
