"""Watches the SDK's allocator, so that the checkers know its blocks."""

from pulp_sim.model.hardware import Use
from pulp_sim.sim.machine.memory import Block, Region
from pulp_sim.sim.run.emulator import Emulator
from pulp_sim.sim.runtimes.pmsis.heap import Heap
from pulp_sim.sim.runtimes.sdk.allocator_code import ALLOCATE, FREE, INITIALISE, RETURN

_L2_POOLS = "pos_alloc_l2"


class AllocatorWatch:
    def __init__(self, emulator: Emulator, heap: Heap) -> None:
        assert emulator.allocator
        self._machine, self._memory, self._code = emulator.machine, emulator.memory, emulator.allocator
        self._heap = heap
        self._regions: dict[int, Region] = {}  # by the address of the pool
        self._asked: dict[int, tuple[Block, int]] = {}  # by core: the block to come, and the caller's address
        self.has_booted = False  # otherwise the pools were never set up, and our heap stands in for them

    def stop(self, core: int, _: object) -> None:
        state = self._machine.cores[core]
        pool, first, second = self._machine.arguments[core][0:3]
        what, caller = self._code.breakpoints[state.pc], state.registers[self._machine.lib.REG_RA]
        if core in self._asked:  # what happens in between is the allocator's own business
            if what == RETURN and caller == self._asked[core][1]:
                self._allocated(self._asked.pop(core)[0], pool)
        elif what == INITIALISE:
            self._initialise(core, pool, first, second)
        elif what == FREE:
            self._heap.free(core, self._region(pool), first, second)
        elif what == ALLOCATE and self.has_booted:
            self._asked[core] = self._heap.new_block(core, self._region(pool), first), caller
        elif what == ALLOCATE:
            self._machine.arguments[core][0] = self._heap.allocate(core, self._region(pool), first)
        if what in (ALLOCATE, FREE) and not self.has_booted:
            state.pc = self._code.a_return

    def _region(self, pool: int) -> Region:
        if pool not in self._regions:
            pools = self._machine.memory.nearest(pool)
            self._regions[pool] = self._memory.l2 if pools and pools.name == _L2_POOLS else self._memory.l1
        return self._regions[pool]

    def _initialise(self, core: int, pool: int, start: int, size: int) -> None:
        if region := self._machine.memory.region_of(start):
            self._regions[pool] = region
            for block in region.blocks:
                if (
                    block.use is Use.HEAP
                    and not block.freed_at
                    and start <= block.address < start + size < 2**31
                ):
                    self._memory.release(region, block, core)

    def _allocated(self, block: Block, address: int) -> None:
        block.address = address
        if not (region := self._machine.memory.region_of(address)):
            self._heap.was_full = True
        elif block.end > region.base + region.capacity:
            raise region.too_small("the program's heap reaches", block.end - region.base)
        else:
            self._memory.adopt(region, block)
