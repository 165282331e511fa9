"""The DMA. Data moves when a transfer begins; the checkers hold both ends until it is waited for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pulp_sim.build import host
from pulp_sim.findings.facts import Access, BrokenRule
from pulp_sim.findings.kinds import Rule
from pulp_sim.model.hardware import Wait
from pulp_sim.model.target import L1_BASE, L2_BASE
from pulp_sim.sim.hardware.cores import Blocked, Cores
from pulp_sim.sim.observers.describe import Place, access_fault
from pulp_sim.sim.run.emulator import Emulator

COUNTERS = 16
LARGEST_SIZE = (1 << 17) - 1
_PENDING_LIMIT = 4096


class Command(NamedTuple):
    """A copy of `size` bytes in rows of `length`."""

    to_local: bool
    external: int
    local: int
    size: int
    length: int
    external_stride: int
    local_stride: int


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
    rows: Any  # the Transfer of native/core/api.h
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
    """Transfers that share a counter are waited for together. Each such group has a number of its own."""

    def __init__(self, emulator: Emulator, cores: Cores) -> None:
        self._memory, self._reporter, self._work = emulator.memory, emulator.reporter, emulator.work
        self._machine, self._checkers, self._timing = emulator.machine, emulator.checkers, emulator.timing
        self._cores, self._new = cores, host.ffi().new
        self._tracer = emulator.tracer
        self._pending: dict[int, list[Transfer]] = {}  # by group, oldest first
        self._finished: dict[int, list[Transfer]] = {}
        self._finished_at = 0
        self._team_size = emulator.target.cores
        self._sleepers: list[int] = []
        self.owners: dict[int, int] = {}  # the core of each group that holds a counter
        self.latest: dict[int, int] = {}  # the group that a core's next transfer joins
        self.groups = 0  # so far
        emulator.memory.transfers = self._transfer_at

    def take_counter(self, core: int) -> int:
        """Begin a group, and return its number."""
        if len(self.owners) == COUNTERS:
            self._sleepers.append(core)
            self._cores.sleep(core, Wait.DMA_COUNTER)
            raise Blocked
        self.groups = self.latest[core] = self.groups + 1
        self.owners[self.groups] = core
        return self.groups

    def free_counter(self, core: int, group: int) -> None:
        if self.owners.pop(group, None) is not None and self._sleepers:
            self._cores.wake([self._sleepers.pop(0)], core)

    def start(self, core: int, command: Command) -> None:
        to_local, external, local, size, length, external_stride, local_stride = command
        place = self._reporter.place(core)
        transfers = self._pending.setdefault(self.latest.get(core, 0), [])
        if size and not length:
            self._reporter.report(place, BrokenRule(Rule.EMPTY_ROWS))
            size = 0
        if size and not L1_BASE <= local < L2_BASE and self._memory.unchecked.region_of(local):
            self._reporter.report(place, BrokenRule(Rule.LOCAL_SIDE_NOT_IN_L1, local))
        if size:
            ends = (
                (external, local, external_stride, local_stride)
                if to_local
                else (local, external, local_stride, external_stride)
            )
            rows = self._new("Transfer *", (core, *ends, length, size))
            transfers.append(self._begin(Transfer(rows, place, self._cores.meetings, 0), to_local))
        if len(self._pending) > _PENDING_LIMIT or len(transfers) > _PENDING_LIMIT * 16:
            self._abandon(next(iter(self._pending)))
        if [*self.owners.values()].count(core) * self._team_size > COUNTERS:
            self._cores.give_way(core)  # on the chip, the others would be taking counters by now

    def _begin(self, transfer: Transfer, to_local: bool) -> Transfer:
        core, rows, machine, checkers = transfer.place.core, transfer.rows, self._machine, self._checkers
        if checkers and checkers.state.has_marks:
            for position, is_target in enumerate([not to_local, to_local]):
                checkers.check_argument(
                    core, position, *transfer.side(is_target=is_target).extent(), write=is_target
                )
        if not machine.lib.transfer_fits(machine.state, rows):
            (source, read), (target, written) = (
                transfer.side(is_target=end).extent() for end in (False, True)
            )
            self._memory.require(core, Access(source, False, read, by_dma=True))
            raise self._reporter.stop(core, access_fault(Access(target, True, written, by_dma=True)))
        self._work.copy(rows.size)
        if checkers:
            checkers.lib.checkers_dma_begin(checkers.state, rows)
            self._memory.settle()
        machine.lib.transfer_move(machine.state, rows)
        if self._tracer:
            self._tracer.transfer(transfer.place, rows)
        if self._timing:
            transfer.done_at = self._timing.transfer(
                core, -(-rows.size // rows.length), min(rows.length, rows.size)
            )
        return transfer

    def known_to(self, core: int, *, finished: bool = False) -> list[int]:
        """The groups under way that the core has begun, or that had begun when it last met the others."""
        known = [*self._pending.items(), *(self._finished.items() if finished else ())]
        self._work.search(sum(len(group) + 1 for _, group in known))
        return [n for n, group in known if all(t.place.core == core or self._is_old(t) for t in group)]

    def _is_old(self, transfer: Transfer) -> bool:
        return transfer.meetings < self._cores.meetings

    def wait(self, core: int, numbers: Sequence[int]) -> None:
        self._memory.settle()
        if self._finished_at != self._cores.meetings:  # a meeting has ordered all that was finished before it
            self._finished, self._finished_at = {}, self._cores.meetings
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
            self._reporter.report(transfer.place, BrokenRule(Rule.NEVER_WAITED_FOR))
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
