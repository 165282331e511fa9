"""Guest memory as the services use it: the checkers see each change, and the work is counted."""

from pulp_sim.findings.facts import Access
from pulp_sim.sim.machine.memory import Block, Memory, Region
from pulp_sim.sim.machine.work import Work
from pulp_sim.sim.observers.checkers import Checkers
from pulp_sim.sim.observers.describe import Transfers, access_fault
from pulp_sim.sim.reporter import Reporter


class CheckedMemory:
    def __init__(self, memory: Memory, checkers: Checkers | None, reporter: Reporter, work: Work) -> None:
        self.unchecked, self.l1, self.l2 = memory, memory.l1, memory.l2
        self._checkers, self._reporter, self._work = checkers, reporter, work
        self.transfers: Transfers = lambda address: None  # the DMA sets it

    def settle(self) -> None:
        """Let the checkers name what they have seen, before a block or a transfer changes."""
        if self._checkers:
            self._checkers.take_note(self.transfers)

    def allocate(self, region: Region, block: Block, *, defined: bool = False, counts: bool = True) -> bool:
        """Returns False if the region is full."""
        searched = region.blocks_searched
        if placed := self.unchecked.allocate(region, block, counts=counts):
            self._work.fill(block.before + block.size + block.after)
            if self._checkers:
                self._checkers.admit(block, defined=defined)
        self._work.search(region.blocks_searched - searched)
        return placed

    def adopt(self, region: Region, block: Block) -> None:
        region.adopt(block)
        self._work.fill(block.size)
        if self._checkers:
            self._checkers.admit(block, defined=False)

    def reload(self, start: int, end: int) -> None:
        """Give the statics between these addresses their first values again."""
        for segment in self.l1.segments:
            if start <= segment.address < end:
                self.unchecked.write(
                    segment.address, segment.content.ljust(segment.size, b"\0")[: end - segment.address]
                )
        self._work.fill(end - start)
        if self._checkers:
            self._checkers.define(start, end - start)

    def release(self, region: Region, block: Block, core: int) -> None:
        self.settle()
        region.release(block, self._reporter.place(core))
        if self._checkers:
            self._checkers.retire(block)

    def is_in_transfer(self, block: Block) -> bool:
        self._work.fill(block.size)
        return bool(self._checkers and self._checkers.is_in_transfer(block))

    def require(self, core: int, access: Access) -> None:
        """Stop the run if the access lies outside the memories."""
        if not self.unchecked.allows(access.address, access.size, write=access.write):
            raise self._reporter.stop(core, access_fault(access))

    def read(self, core: int, address: int, size: int) -> bytes:
        """Read guest memory, checked as if the core itself had read it."""
        self._access(core, address, size, write=False)
        return self.unchecked.read(address, size)

    def write(self, core: int, address: int, content: bytes) -> None:
        self._access(core, address, len(content), write=True)
        self.unchecked.write(address, content)

    def _access(self, core: int, address: int, size: int, *, write: bool) -> None:
        if size:
            self.require(core, Access(address, write, size))
            self._work.copy(size)
            if self._checkers:
                self._checkers.lib.checkers_service_access(self._checkers.state, core, address, size, write)

    def read_string(self, core: int, address: int, limit: int) -> bytes:
        self.require(core, Access(address, size=1))
        start = self.unchecked.offset(address)
        end = self.unchecked.bytes.find(b"\0", start, start + limit)
        return self.read(core, address, limit if end < 0 else end - start + 1).partition(b"\0")[0]
