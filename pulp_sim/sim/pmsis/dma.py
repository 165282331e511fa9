"""The DMA. Data moves when a transfer begins; the checkers hold both ends until it is waited for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pulp_sim.build import host
from pulp_sim.model.finding import Kind
from pulp_sim.model.target import L1_BASE, L2_BASE
from pulp_sim.sim.checked_memory import CheckedMemory
from pulp_sim.sim.machine import Machine
from pulp_sim.sim.observers.checkers import Checkers
from pulp_sim.sim.observers.describe import Place, wild_access
from pulp_sim.sim.observers.timing import Timing
from pulp_sim.sim.pmsis.services import Handlers, Service
from pulp_sim.sim.pmsis.team import Team
from pulp_sim.sim.reporter import Reporter, Stopped
from pulp_sim.sim.work import Work

_TO_LOCAL, _MERGE, _TWO_D, _SHORT_SIZE = 1, 2, 4, 8  # as in pmsis/dma.h
_SDK_LIMIT = 0xFFFF
_PENDING_LIMIT = 4096


class Side(NamedTuple):
    address: int
    stride: int
    length: int
    size: int

    def extent(self) -> tuple[int, int]:
        """The lowest address of its rows, and how far they reach from there."""
        address, stride, length, size = self
        if size <= length:
            return address, size
        rows, rest = divmod(size - 1, length)
        last, full = address + rows * stride, address + max(0, rows - 1) * stride
        low = min(address, last)
        return low, max(address + length, full + length, last + rest + 1) - low

    def holds(self, address: int) -> bool:
        low, reach = self.extent()
        return low <= address < low + reach and (address - low) % max(abs(self.stride), 1) < self.length


@dataclass(slots=True)
class Transfer:
    rows: Any  # the Transfer of native/engines/api.h
    place: Place
    meetings: int  # how many times the team had met when it began
    done_at: int

    def side(self, *, is_target: bool) -> Side:
        rows = self.rows
        address, stride = (
            (rows.target, rows.target_stride) if is_target else (rows.source, rows.source_stride)
        )
        return Side(address, stride - (stride >> 31 << 32), rows.length, rows.size)


class Dma:
    def __init__(
        self,
        machine: Machine,
        memory: CheckedMemory,
        reporter: Reporter,
        work: Work,
        team: Team,
        checkers: Checkers | None,
        timing: Timing | None,
    ) -> None:
        self._memory, self._reporter, self._work, self._team = memory, reporter, work, team
        self._machine, self._checkers, self._timing, self._new = machine, checkers, timing, host.ffi().new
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
            ends = (
                (external, local, stride, length) if mode & _TO_LOCAL else (local, external, length, stride)
            )
            rows = self._new("Transfer *", (core, *ends, length, size))
            transfers.append(self._begin(Transfer(rows, place, self._team.meetings, 0), mode & _TO_LOCAL))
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

    def _begin(self, transfer: Transfer, to_local: int) -> Transfer:
        core, rows, machine, checkers = transfer.place.core, transfer.rows, self._machine, self._checkers
        if checkers and checkers.state.has_marks:
            for position, is_target in enumerate([not to_local, bool(to_local)]):
                checkers.check_argument(
                    core, position, *transfer.side(is_target=is_target).extent(), write=is_target
                )
        if not machine.lib.transfer_fits(machine.state, rows):
            self._memory.require(core, *transfer.side(is_target=False).extent(), "DMA read")
            raise Stopped(
                wild_access("DMA write", transfer.side(is_target=True).extent()[0], self._reporter.site(core))
            )
        self._work.copy(rows.size)
        if checkers:
            checkers.lib.checkers_dma_begin(checkers.state, rows)
            self._memory.settle()
        machine.lib.transfer_move(machine.state, rows)
        if self._timing:
            transfer.done_at = self._timing.transfer(
                core, -(-rows.size // rows.length), min(rows.length, rows.size)
            )
        return transfer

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
                self._work.copy(transfer.rows.size)
                checkers.lib.checkers_dma_wait_again(checkers.state, transfer.rows, core)
            for transfer in transfers[len(again) :]:
                checkers.lib.checkers_dma_end(checkers.state, transfer.rows, core, self._is_old(transfer))
        if timing := self._timing:
            timing.sleep(core, "DMA wait")
            timing.wake(core, max((transfer.done_at for transfer in transfers), default=0))

    def _abandon(self, number: int) -> None:
        for transfer in self._pending[number]:
            self._reporter.report(transfer.place, Kind.DMA_HAZARD, "a DMA transfer is never waited for")
        self._memory.settle()
        for transfer in self._pending.pop(number):
            if checkers := self._checkers:
                checkers.lib.checkers_dma_end(checkers.state, transfer.rows, transfer.place.core, False)

    def end_of_run(self) -> None:
        for number in list(self._pending):
            self._abandon(number)

    def _transfer_at(self, address: int) -> tuple[Place, bool] | None:
        transfers = [transfer for group in self._pending.values() for transfer in group]
        ends = ((each, is_target) for is_target in (True, False) for each in transfers)
        return next(((t.place, end) for t, end in ends if t.side(is_target=end).holds(address)), None)
