"""Serves what a core does outside the memories: accesses to devices, and the instructions of machine mode."""

from pulp_sim.model.peripherals import global_address
from pulp_sim.model.target import CONTROLLER
from pulp_sim.sim.devices.board import Board, Device
from pulp_sim.sim.devices.control import Control
from pulp_sim.sim.devices.controller import Interrupts
from pulp_sim.sim.devices.counters import Meters
from pulp_sim.sim.devices.event_unit import EventUnit
from pulp_sim.sim.devices.low_addresses import LowAddresses
from pulp_sim.sim.devices.mchan import Mchan
from pulp_sim.sim.devices.stdout import Stdout
from pulp_sim.sim.devices.system import System
from pulp_sim.sim.devices.timers import Timers
from pulp_sim.sim.machine.chip import Chip, Handlers, Unanswered

DEVICES: list[type[Device]] = [Control, EventUnit, Interrupts, LowAddresses, Mchan, Stdout, System, Timers]


class Bus:
    def __init__(self, chip: Chip, meters: Meters) -> None:
        self._machine, self._board = chip.machine, Board(chip, meters)
        self._devices = [self._board.device(kind) for kind in DEVICES]
        self.deliver_interrupt = self._board.device(Interrupts).deliver
        self.wake_by_timer = self._board.device(Timers).wake_controller

    def handlers(self) -> Handlers:
        lib, execute = self._machine.lib, self._board.device(System).execute
        return {lib.STOP_READ: self._read, lib.STOP_WRITE: self._write, lib.STOP_SYSTEM: execute}

    def _address(self, core: int) -> int:
        address: int = self._machine.cores[core].fault_address
        return address if core == CONTROLLER else global_address(address)

    def _read(self, core: int, _: object) -> None:
        board, address = self._board, self._address(core)
        if read := board.reads.get(address):
            return board.complete_read(core, read(core))
        for addresses, load, _ in board.ranges:
            if load and address in addresses:
                return board.complete_read(core, load(core, address))
        raise Unanswered

    def _write(self, core: int, _: object) -> None:
        address, value = self._address(core), self._machine.cores[core].fault_value
        if write := self._board.writes.get(address):
            write(core, value)
        elif store := next((m.store for m in self._board.ranges if m.store and address in m.addresses), None):
            store(core, address, value)
        else:
            raise Unanswered

    def finish(self) -> None:
        for device in self._devices:
            device.finish()
