"""The DMA. Data moves when a transfer begins; the checkers hold both ends until it is waited for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pulp_sim.build import host
from pulp_sim.model.finding import Kind
from pulp_sim.model.target import L1_BASE, L2_BASE
from pulp_sim.sim.checked_memory import CheckedMemory
from pulp_sim.sim.observers.checkers import Checkers
from pulp_sim.sim.observers.describe import Place
from pulp_sim.sim.observers.timing import Timing
from pulp_sim.sim.pmsis.services import Handlers, Service
from pulp_sim.sim.pmsis.team import Team
from pulp_sim.sim.reporter import Reporter
from pulp_sim.sim.work import Work

_TO_LOCAL, _MERGE, _TWO_D, _SHORT_SIZE = 1, 2, 4, 8  # as in pmsis/dma.h
_SDK_LIMIT = 0xFFFF
_PENDING_LIMIT = 4096


class Side(NamedTuple):
    address: int
    stride: int

    def extent(self, length: int, size: int) -> tuple[int, int]:
        """The lowest address of its rows, and how far they reach from there."""
        if size <= length:
            return self.address, size
        rows, rest = divmod(size - 1, length)
        last, full = self.address + rows * self.stride, self.address + max(0, rows - 1) * self.stride
        low = min(self.address, last)
        return low, max(self.address + min(length, size), full + min(length, size), last + rest + 1) - low

    def holds(self, address: int, length: int, size: int) -> bool:
        low, reach = self.extent(length, size)
        return low <= address < low + reach and (address - low) % max(abs(self.stride), 1) < length


class Transfer(NamedTuple):
    source: Side
    target: Side
    length: int
    size: int
    place: Place
    meetings: int  # how many times the team had met when it began
    done_at: int
    for_checkers: Any


class Dma:
    def __init__(
        self,
        memory: CheckedMemory,
        reporter: Reporter,
        work: Work,
        team: Team,
        checkers: Checkers | None,
        timing: Timing | None,
    ) -> None:
        self._memory, self._reporter, self._work, self._team = memory, reporter, work, team
        self._checkers, self._timing = checkers, timing
        self._pending: dict[int, list[Transfer]] = {}  # by the id in the handle
        self._latest: dict[int, int] = {}  # by core
        self._without_handle: dict[int, list[int]] = {}
        self._finished: dict[int, list[Transfer]] = {}
        self._ids = self._finished_at = 0
        memory.transfers = self._transfer_at

    def handlers(self) -> Handlers:
        return {Service.DMA_START: self._start, Service.DMA_WAIT: self._wait, Service.DMA_FLUSH: self._flush}

    def _start(self, core: int, arguments: Sequence[int]) -> int:
        external, local, size, stride, length, mode, handle = arguments[0:7]
        place = self._reporter.place(core)
        if mode & _SHORT_SIZE:
            size = self._cut(place, "size", size)
        length = self._cut(place, "row length", length) if mode & _TWO_D else size
        if size and not length:
            self._reporter.report(place, Kind.DMA_HAZARD, "a 2D transfer has a row length of 0")
            size = 0
        if size and not L1_BASE <= local < L2_BASE and self._memory.unchecked.region_of(local):
            self._reporter.report(
                place, Kind.DMA_HAZARD, "the local side of a transfer is not in L1", f"address {local:#x}"
            )
        if not (mode & _MERGE and self._latest.get(core) in self._pending):
            self._ids = self._latest[core] = self._ids + 1
        number = self._latest[core]
        transfers = self._pending.setdefault(number, [])
        if not handle:
            self._reporter.report(place, Kind.NULL_DMA_HANDLE, "a DMA transfer has a NULL handle")
            self._without_handle.setdefault(core, []).append(number)
        if size:
            sides = Side(external, stride - (stride >> 31 << 32)), Side(local, length)
            if self._checkers and self._checkers.state.has_marks:
                for position, side in enumerate(sides):
                    is_target = position == mode & _TO_LOCAL
                    self._checkers.check_argument(core, position, *side.extent(length, size), write=is_target)
            transfers.append(self._begin(place, *(sides if mode & _TO_LOCAL else sides[::-1]), length, size))
        if len(self._pending) > _PENDING_LIMIT or len(transfers) > _PENDING_LIMIT * 16:
            self._abandon(next(iter(self._pending)))
        return number

    def _cut(self, place: Place, what: str, value: int) -> int:
        if value > _SDK_LIMIT:
            message = f"the SDK cuts a DMA {what} of {value:,} bytes to 16 bits"
            self._reporter.report(
                place, Kind.DMA_HAZARD, message, f"it becomes {value & _SDK_LIMIT:,}; split the transfer"
            )
        return value & _SDK_LIMIT

    def _begin(self, place: Place, source: Side, target: Side, length: int, size: int) -> Transfer:
        core = place.core
        self._memory.require(core, *source.extent(length, size), "DMA read")
        self._memory.require(core, *target.extent(length, size), "DMA write")
        self._work.copy(size)
        for_checkers = None
        if checkers := self._checkers:
            strides = source.stride & 0xFFFF_FFFF, target.stride & 0xFFFF_FFFF
            for_checkers = host.ffi().new(
                "Transfer *", (core, source.address, target.address, *strides, length, size)
            )
            checkers.lib.checkers_dma_begin(checkers.state, for_checkers)
            self._memory.settle()
        rows, rest = divmod(size, length)
        if rows > 1:
            self._rows(target, rows, length)[:] = self._rows(source, rows, length)
        else:
            self._memory.unchecked.write(
                target.address, self._memory.unchecked.read(source.address, rows * length)
            )
        if rest:
            tail = self._memory.unchecked.read(source.address + rows * source.stride, rest)
            self._memory.unchecked.write(target.address + rows * target.stride, tail)
        done_at = self._timing.transfer(core, rows + bool(rest), min(length, size)) if self._timing else 0
        return Transfer(source, target, length, size, place, self._team.meetings, done_at, for_checkers)

    def _rows(self, side: Side, rows: int, length: int) -> np.ndarray:
        memory = self._memory.unchecked
        return np.ndarray(
            (rows, length), np.uint8, memory.bytes, memory.offset(side.address), (side.stride, 1)
        )

    def _wait(self, core: int, arguments: Sequence[int]) -> None:
        self._finish(core, [arguments[0]] if arguments[1] else self._without_handle.pop(core, []))

    def _flush(self, core: int, _: object) -> None:
        """Of another core's transfers it covers those that are known to have begun."""
        known = [*self._pending.items(), *self._finished.items()]
        self._work.search(sum(len(group) + 1 for _, group in known))
        mine = [n for n, group in known if all(t.place.core == core or self._is_old(t) for t in group)]
        self._finish(core, mine)

    def _is_old(self, transfer: Transfer) -> bool:
        return transfer.meetings < self._team.meetings

    def _finish(self, core: int, numbers: Sequence[int]) -> None:
        self._memory.settle()
        if self._finished_at != self._team.meetings:  # a meeting has ordered all that was finished before it
            self._finished, self._finished_at = {}, self._team.meetings
        again = [transfer for number in numbers for transfer in self._finished.get(number, [])]
        now = {number: self._pending.pop(number) for number in numbers if number in self._pending}
        # Another core can wait for a transfer only if the team has met since it began.
        self._finished |= {number: group for number, group in now.items() if any(map(self._is_old, group))}
        transfers = [*again, *(transfer for group in now.values() for transfer in group)]
        if checkers := self._checkers:
            for transfer in again:
                self._work.copy(transfer.size)
                checkers.lib.checkers_dma_wait_again(checkers.state, transfer.for_checkers, core)
            for transfer in transfers[len(again) :]:
                checkers.lib.checkers_dma_end(
                    checkers.state, transfer.for_checkers, core, self._is_old(transfer)
                )
        if timing := self._timing:
            timing.sleep(core, "DMA wait")
            timing.wake(core, max((transfer.done_at for transfer in transfers), default=0))

    def _abandon(self, number: int) -> None:
        for transfer in self._pending[number]:
            self._reporter.report(transfer.place, Kind.DMA_HAZARD, "a DMA transfer is never waited for")
        self._memory.settle()
        for transfer in self._pending.pop(number):
            if checkers := self._checkers:
                checkers.lib.checkers_dma_end(
                    checkers.state, transfer.for_checkers, transfer.place.core, False
                )

    def end_of_run(self) -> None:
        for number in list(self._pending):
            self._abandon(number)

    def _transfer_at(self, address: int) -> tuple[Place, bool] | None:
        transfers = [transfer for group in self._pending.values() for transfer in group]
        found = [(t.place, True) for t in transfers if t.target.holds(address, t.length, t.size)]
        found += [(t.place, False) for t in transfers if t.source.holds(address, t.length, t.size)]
        return found[0] if found else None
