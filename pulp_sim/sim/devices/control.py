"""The control registers of the cluster and of the chip: those that start the cores and end the run."""

from pulp_sim.model.peripherals import CLUSTER
from pulp_sim.sim.devices.board import Board, Device
from pulp_sim.support.errors import Error

_FETCH_ENABLE, _BOOT_ADDRESSES = CLUSTER + 8, CLUSTER + 0x40
_EXIT, _HAS_EXITED = 0x1A10_40A0, 1 << 31
# Registers that only have to keep what is written: clocks, the cache's controls, pads and the SoC's events.
_STORAGE = {
    CLUSTER: 0x400,
    CLUSTER + 0x1400: 0x400,
    0x1A10_0000: 0x1000,
    0x1A10_4000: 0x1000,
    0x1A10_6000: 0x1000,
}


class Control(Device):
    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self._stored: dict[int, int] = {}
        self._started = 0
        for start, size in _STORAGE.items():
            board.map(start, size, lambda core, address: self._stored.get(address, 0), self._store)
        board.writes[_FETCH_ENABLE], board.writes[_EXIT] = self._start_cores, self._exit

    def _store(self, core: int, address: int, value: int) -> None:
        self._stored[address] = value

    def _start_cores(self, core: int, cores: int) -> None:
        if cores >> (count := self._chip.target.cores):
            raise Error(
                f"the program starts {cores.bit_length()} cores, and there are {count}; raise --cores"
            )
        for each in range(cores.bit_length()):
            if (cores & ~self._started) >> each & 1:
                self._chip.boot(each, self._stored.get(_BOOT_ADDRESSES + 4 * each, 0), core)
        self._started |= cores

    def _exit(self, core: int, word: int) -> None:
        if word & _HAS_EXITED:
            status = word if word & _HAS_EXITED >> 1 else word & ~_HAS_EXITED
            raise self._chip.end(self._chip.lib.END_EXITED, core, given=status)
