"""The services behind PULP_SIM_BUFFER and PULP_SIM_RELEASE. They do nothing while the checkers are off."""

from collections.abc import Sequence

from pulp_sim.findings.facts import BrokenRule, OverlappingBuffers
from pulp_sim.findings.kinds import Rule
from pulp_sim.model.hardware import Use
from pulp_sim.sim.checked_memory import CheckedMemory
from pulp_sim.sim.machine.memory import Block
from pulp_sim.sim.machine.work import Work
from pulp_sim.sim.observers.arena import MarkedBuffers
from pulp_sim.sim.reporter import Reporter
from pulp_sim.sim.runtimes.pmsis.services import Handlers, Service

_NAME_LIMIT = 80


class Arena:
    def __init__(
        self, memory: CheckedMemory, reporter: Reporter, work: Work, marked: MarkedBuffers | None
    ) -> None:
        self._memory, self._reporter, self._work, self._marked = memory, reporter, work, marked

    def handlers(self) -> Handlers:
        return {Service.MARK: self._mark, Service.UNMARK: self._unmark}

    def _mark(self, core: int, arguments: Sequence[int]) -> None:
        if not (marked := self._marked):
            return
        name = self._memory.read_string(core, arguments[2], _NAME_LIMIT).decode(errors="replace")
        place = self._reporter.place(core)
        block = Block(name or "a buffer", Use.MARKED, arguments[1], address=arguments[0], allocated_at=place)
        self._memory.settle()
        self._work.search(len(marked.live))
        for index, other in marked.overlapping(block.address, block.size).items():
            if (other.name, other.address, other.size) == (block.name, block.address, block.size):
                marked.tag_result(core, index)  # each core, or each turn of a loop, may mark it again
                return
            self._reporter.report(place, OverlappingBuffers(*map(self._reporter.object, (block, other))))
        marked.mark(core, block)

    def _unmark(self, core: int, arguments: Sequence[int]) -> None:
        if not (marked := self._marked):
            return
        self._memory.settle()
        self._work.search(len(marked.live))
        place = self._reporter.place(core)
        if found := [index for index, block in marked.live.items() if block.address == arguments[0]]:
            marked.release(found[-1], place)
        else:
            self._reporter.report(place, BrokenRule(Rule.RELEASE_OF_NO_BUFFER, arguments[0]))
