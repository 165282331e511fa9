"""The DMA's registers: a queue of commands, and a status word.

The checkers need to know when a core has waited, and a read of the status does not say which bit it tests.
So a transfer stays busy until a core that has seen it so asks again or sleeps, which ends the oldest one.
"""

from pulp_sim.findings.kinds import Rule
from pulp_sim.model.peripherals import CLUSTER
from pulp_sim.model.target import PERIPHERALS
from pulp_sim.sim.devices.board import Board, Device
from pulp_sim.sim.devices.event_unit import DMA_EVENT, EventUnit
from pulp_sim.sim.machine.chip import Blocked, Word

_ADDRESSES = CLUSTER + 0x1800, CLUSTER + 0x4400
_STATUS = 4
_TO_LOCAL, _EXTERNAL_2D, _SENDS_EVENT, _LOCAL_2D = 1 << 17, 1 << 19, 1 << 20, 1 << 23


class Mchan(Device):
    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self._lib, self._cluster, self._events = board.chip.lib, board.chip.state, board.device(EventUnit)
        self._groups: dict[int, int] = {}  # by counter
        self._words: dict[int, list[Word]] = {}  # by core, of the command that it is writing
        self._polling: set[int] = set()
        self._events.wait_for_dma = self._end_oldest
        for address in _ADDRESSES:
            board.reads[address], board.writes[address] = self._take_counter, self._push
            board.reads[address + _STATUS], board.writes[address + _STATUS] = self._status, self._free

    def _take_counter(self, core: int) -> int:
        if (counter := int(self._lib.dma_take_counter(self._cluster, core))) < 0:
            raise Blocked
        self._groups[counter] = self._cluster.dma.counters[counter].group
        return counter

    def _owners(self) -> dict[int, int]:
        """The core of each group that holds a counter."""
        return {counter.group: counter.core for counter in self._cluster.dma.counters if counter.group}

    def _known_to(self, core: int) -> list[int]:
        self._lib.dma_find_known(self._cluster, core, False)
        known = self._cluster.dma.known
        return [known.items[n] for n in range(known.count)]

    def _start(self, core: int, *command: int) -> None:
        self._lib.dma_start(self._cluster, core, self._chip.new("DmaCommand *", command))

    def _wait(self, core: int, groups: list[int]) -> None:
        self._lib.dma_wait(self._cluster, core, groups, len(groups))

    def _push(self, core: int, _: int) -> None:
        self._polling.discard(core)
        (words := self._words.setdefault(core, [])).append(self._board.stored(core))
        flags = words[0].value
        if len(words) < 3 + 2 * (flags & (_EXTERNAL_2D | _LOCAL_2D)).bit_count():
            return
        _, local, external, *rows = (word.value for word in self._words.pop(core))
        tags = words[2].tag, words[1].tag
        size = flags & self._lib.DMA_LARGEST_SIZE
        outside, inside = rows[:2] if flags & _EXTERNAL_2D else None, rows[-2:] if flags & _LOCAL_2D else None
        length = min([size, *rows[::2]])
        if local < PERIPHERALS:  # it has only the low bits of a local address
            local += self._machine.memory.l1.base
        if outside and inside and outside[0] != inside[0]:
            self._start_uneven(core, bool(flags & _TO_LOCAL), external, local, size, rows, tags)
        else:
            strides = (side[1] if side else length for side in (outside, inside))
            self._start(core, bool(flags & _TO_LOCAL), external, local, size, length, *strides, *tags)
        if flags & _SENDS_EVENT:
            self._events.send(DMA_EVENT, core, 0)

    def _start_uneven(
        self,
        core: int,
        to_local: bool,
        external: int,
        local: int,
        size: int,
        rows: list[int],
        tags: tuple[int, int],
    ) -> None:
        """The sides have rows of different lengths, so each piece within one row of both is a transfer."""
        far_length, far_stride, near_length, near_stride = rows
        if not (far_length and near_length):
            self._start(core, to_local, external, local, size, 0, 0, 0)
            return
        done = 0
        while done < size:
            (far_row, far), (near_row, near) = divmod(done, far_length), divmod(done, near_length)
            piece = min(size - done, far_length - far, near_length - near)
            ends = external + far_row * far_stride + far, local + near_row * near_stride + near
            self._start(core, to_local, ends[0] % 2**32, ends[1] % 2**32, piece, piece, 0, 0, *tags)
            self._chip.charge_request()
            done += piece

    def _end_oldest(self, core: int) -> bool:
        """Returns whether there was a transfer to end."""
        self._polling.discard(core)
        known, owners = self._known_to(core), self._owners()
        own = [group for group in known if owners.get(group, core) == core]
        self._wait(core, (own or known)[:1])
        return bool(known)

    def _status(self, core: int) -> int:
        if core in self._polling:
            self._end_oldest(core)
        known, owners = self._known_to(core), self._owners()
        held = {counter: group for counter, group in self._groups.items() if group in owners}
        busy = sum(1 << counter for counter, group in held.items() if group in known)
        if busy:
            self._polling.add(core)
        return busy | sum(1 << self._lib.DMA_COUNTERS + counter for counter in held)

    def _free(self, core: int, counters: int) -> None:
        self._polling.discard(core)
        groups = [group for counter, group in self._groups.items() if counters >> counter & 1]
        if not groups and counters.bit_count() == 1:
            self._chip.complain(core, Rule.WAIT_WITHOUT_START)
        unfinished = self._known_to(core)
        self._wait(core, [group for group in groups if group not in unfinished])
        for group in groups:
            self._lib.dma_free_counter(self._cluster, core, group)
