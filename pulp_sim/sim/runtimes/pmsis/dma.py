"""The pi_cl_dma_ calls. As in the SDK, each of them but the flush holds the mutex while it runs."""

from collections.abc import Sequence

from pulp_sim.findings.facts import BrokenRule
from pulp_sim.findings.kinds import Rule
from pulp_sim.model.hardware import Wait
from pulp_sim.model.target import CONTROLLER
from pulp_sim.sim.hardware.chip import Chip
from pulp_sim.sim.hardware.cores import Blocked
from pulp_sim.sim.hardware.dma import LARGEST_SIZE, Command
from pulp_sim.sim.reporter import Reporter
from pulp_sim.sim.runtimes.pmsis.services import Handlers, Service

_TO_LOCAL, _MERGE, _TWO_D, _SHORT_SIZE = 1, 2, 4, 8  # as in pmsis/dma.h
_LARGEST_SHORT = 0xFFFF


class DmaCalls:
    def __init__(self, chip: Chip, reporter: Reporter) -> None:
        self._dma, self._mutex, self._reporter = chip.dma, chip.mutex, reporter
        self._in_a_call: set[int] = set()
        self._without_handle: dict[int, list[int]] = {}
        self._merged: dict[int, int] = {}  # the group of each handle that got no id

    def handlers(self) -> Handlers:
        return {Service.DMA_START: self._start, Service.DMA_WAIT: self._wait, Service.DMA_FLUSH: self._flush}

    def _enter(self, core: int) -> None:
        if core not in self._in_a_call:
            self._in_a_call.add(core)
            if not self._mutex.lock(core, Wait.DMA_MUTEX):
                raise Blocked

    def _leave(self, core: int) -> None:
        self._in_a_call.remove(core)
        self._mutex.unlock(core)

    def _start(self, core: int, arguments: Sequence[int]) -> int:
        external, local, size, stride, length, mode, handle = arguments[0:7]
        self._enter(core)
        merges = mode & _MERGE and self._dma.latest.get(core) in self._dma.owners
        group = self._dma.latest[core] if merges else self._dma.take_counter(core)
        self._leave(core)
        if core == CONTROLLER:
            self._reporter.report(core, BrokenRule(Rule.CONTROLLER_USES_DMA))
        if mode & _MERGE:
            self._merged[handle] = group
        else:
            self._merged.pop(handle, None)
        if not handle:
            self._reporter.report(core, BrokenRule(Rule.NULL_HANDLE))
            self._without_handle.setdefault(core, []).append(group)
        elif 0 < external < group + bool(merges) and mode & _SHORT_SIZE:
            self._reporter.report(core, BrokenRule(Rule.ID_AS_ADDRESS))
            return group
        size = self._cut(core, Rule.SIZE_CUT, size, _LARGEST_SHORT if mode & _SHORT_SIZE else LARGEST_SIZE)
        length = self._cut(core, Rule.ROW_LENGTH_CUT, length, _LARGEST_SHORT) if mode & _TWO_D else size
        self._dma.start(core, Command(bool(mode & _TO_LOCAL), external, local, size, length, stride, length))
        return group

    def _cut(self, core: int, rule: Rule, value: int, largest: int) -> int:
        if value > largest:
            self._reporter.report(core, BrokenRule(rule, value, largest))
        return value & largest

    def _wait(self, core: int, arguments: Sequence[int]) -> None:
        group, handle = arguments[0:2]
        self._enter(core)
        self._leave(core)
        if not handle:
            self._finish(core, self._without_handle.pop(core, []))
        elif 0 < group <= self._dma.groups:
            self._finish(core, [group])
        elif handle in self._merged:
            self._reporter.report(core, BrokenRule(Rule.WAIT_ON_MERGED))
            self._finish(core, [self._merged[handle]])  # so that this one fault has one finding
        else:
            self._reporter.report(core, BrokenRule(Rule.WAIT_WITHOUT_START))

    def _flush(self, core: int, _: object) -> None:
        self._finish(core, self._dma.known_to(core, finished=True))

    def _finish(self, core: int, groups: Sequence[int]) -> None:
        self._dma.wait(core, groups)
        for group in groups:
            self._dma.free_counter(core, group)
