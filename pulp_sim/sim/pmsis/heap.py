"""The guest's allocators."""

from collections.abc import Sequence

from pulp_sim.findings.facts import Access, AllocatorRace, BrokenRule, Location
from pulp_sim.findings.kinds import Rule
from pulp_sim.model.hardware import Use
from pulp_sim.model.target import round_up
from pulp_sim.sim.checked_memory import CheckedMemory
from pulp_sim.sim.memory import HEAP_UNIT, Block, Region
from pulp_sim.sim.observers.checkers import Checkers, Moment
from pulp_sim.sim.observers.describe import Place
from pulp_sim.sim.pmsis.services import Handlers, Service
from pulp_sim.sim.reporter import Reporter


class Heap:
    def __init__(self, memory: CheckedMemory, reporter: Reporter, checkers: Checkers | None) -> None:
        self._memory, self._reporter, self._checkers = memory, reporter, checkers
        self._last_calls: dict[Region, tuple[Place, Moment]] = {}
        self.was_full = False  # an allocation has failed

    def handlers(self) -> Handlers:
        return {
            Service.ALLOCATE: lambda core, arguments: self.allocate(
                core, self._region(arguments[0]), arguments[1]
            ),
            Service.FREE: self._free,
            Service.BLOCK_SIZE: self._block_size,
        }

    def _region(self, level: int) -> Region:
        return self._memory.l1 if level == 1 else self._memory.l2

    def _check_order(self, core: int, region: Region) -> None:
        """The SDK's allocator takes no lock, so two calls for one heap race unless something orders them."""
        if self._checkers and (now := self._checkers.moment(core)):
            place, last = self._reporter.place(core), self._last_calls.get(region)
            if last and not self._checkers.has_seen(core, last[1]):
                update, heap = (
                    Access(region.base, True),
                    Location(region.base, name=f"the {region.name} heap"),
                )
                self._reporter.report(
                    place, AllocatorRace(update, heap, update, self._reporter.site(last[0]))
                )
            self._last_calls[region] = place, now

    def new_block(self, core: int, region: Region, size: int) -> Block:
        self._check_order(core, region)
        self._memory.settle()
        block = Block(f"an {region.name} block", Use.HEAP, size, item_size=HEAP_UNIT)
        block.allocated_at = self._reporter.place(core)
        return block

    def allocate(self, core: int, region: Region, size: int) -> int:
        if self._memory.allocate(region, block := self.new_block(core, region, size)):
            return block.address
        self.was_full = True
        return 0

    def _block_size(self, core: int, arguments: Sequence[int]) -> int:
        block = self._memory.unchecked.nearest(arguments[0])
        return block.size if block and block.address == arguments[0] else 0

    def _free(self, core: int, arguments: Sequence[int]) -> None:
        level, address, size, has_size = arguments[0:4]
        self.free(core, self._region(level), address, size if has_size else None)

    def free(self, core: int, region: Region, address: int, size: int | None) -> None:
        self._check_order(core, region)
        block = self._memory.unchecked.nearest(address)
        if block and size and _is_tail(block, address, size):
            self._memory.settle()
            block = (self._memory.unchecked.region_of(address) or region).split(
                block, address - block.address
            )

        def complain(rule: Rule, given: int = 0) -> None:
            self._reporter.report(
                core, BrokenRule(rule, given, block=self._reporter.object(block) if block else None)
            )

        if block is None or block.use is not Use.HEAP or block.address != address:
            complain(Rule.FREE_OF_NO_BLOCK, address)
        elif block.freed_at:
            complain(Rule.FREED_TWICE)
        elif (owner := self._memory.unchecked.region_of(address)) is not region and owner:
            complain(Rule.WRONG_ALLOCATOR)
            self._memory.release(owner, block, core)
        else:
            if self._memory.is_in_transfer(block):
                complain(Rule.FREED_IN_TRANSFER)
            if size is not None and round_up(size, HEAP_UNIT) != round_up(block.size, HEAP_UNIT):
                complain(Rule.WRONG_SIZE, size)
            self._memory.release(region, block, core)


def _is_tail(block: Block, address: int, size: int) -> bool:
    """The SDK's blocks have no headers, so the last units of one may be freed alone."""
    kept = address - block.address
    is_live = block.use is Use.HEAP and not block.freed_at
    return (
        is_live and kept > 0 and kept % HEAP_UNIT == 0 and kept + round_up(size, HEAP_UNIT) == block.footprint
    )
