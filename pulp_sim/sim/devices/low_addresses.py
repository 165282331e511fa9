"""What the chip does with an access near NULL by a binary of the SDK: it goes to the core's own memory."""

from pulp_sim.findings.kinds import Rule
from pulp_sim.model.target import CONTROLLER
from pulp_sim.sim.devices.board import Board, Device
from pulp_sim.sim.devices.event_unit import is_in_dma_call
from pulp_sim.sim.machine.chip import Unanswered

_NULL_REACH = 16 << 10  # an address below this is taken for an offset from NULL


class LowAddresses(Device):
    def __init__(self, board: Board) -> None:
        super().__init__(board)
        if self._machine.state.is_sdk:
            board.map(0, _NULL_REACH, self._load, None)
            board.map(0, 4, None, self._store_handle)

    def _load(self, core: int, address: int) -> int:
        self._chip.complain(core, "LOAD_NEAR_NULL", address)
        it, memory = self._machine.instruction(self._machine.cores[core].pc), self._machine.memory
        content = memory.read(memory.regions[core == CONTROLLER].base + address, it.width)
        return int.from_bytes(content, "little", signed=it.sign_extends)

    def _store_handle(self, core: int, address: int, value: int) -> None:
        if not is_in_dma_call(self._machine, core):
            raise Unanswered
        memory = self._machine.memory
        self._chip.complain(core, Rule.NULL_HANDLE)
        memory.write(memory.l1.base, value.to_bytes(4, "little"))
        self._chip.announce(self._chip.lib.ON_LOAD, address=memory.l1.base, size=4)
