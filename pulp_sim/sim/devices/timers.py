"""The registers of the timers. Each unit has two timers, whose registers alternate."""

from pulp_sim.model.peripherals import CLUSTER
from pulp_sim.model.target import CONTROLLER
from pulp_sim.sim.devices.board import Board, Device
from pulp_sim.sim.devices.controller import Interrupts
from pulp_sim.sim.devices.counters import Timer

_OF_CLUSTER, _OF_CONTROLLER, _FIRST_LINE = CLUSTER + 0x400, 0x1A10_B000, 10
_CONFIGURATION, _COUNT, _COMPARE, _START, _RESET = 0, 8, 0x10, 0x18, 0x20
_ENABLE, _RESETS, _INTERRUPTS, _RESTARTS, _ONE_SHOT, _ON_REFERENCE_CLOCK = 1, 2, 4, 0x10, 0x20, 0x80
_CYCLES_PER_REFERENCE_TICK = 50_000_000 // 32_768  # the SDK's clock after reset, and the crystal


class TimerRegisters:
    def __init__(self, timer: Timer, address: int, board: Board) -> None:
        self._timer = timer
        self._configuration = self._compare = 0
        reads, writes = board.reads, board.writes
        reads[address + _CONFIGURATION] = lambda core: self._configuration | timer.is_running
        writes[address + _CONFIGURATION] = self._configure
        reads[address + _COUNT] = lambda core: timer.read(core) // self._period
        writes[address + _COUNT] = lambda core, count: timer.write(core, count * self._period)
        reads[address + _COMPARE] = lambda core: self._compare
        writes[address + _COMPARE] = lambda core, count: setattr(self, "_compare", count)
        writes[address + _START] = lambda core, _: timer.switch(core, on=True)
        writes[address + _RESET] = lambda core, _: timer.write(core, 0)

    @property
    def _period(self) -> int:
        return _CYCLES_PER_REFERENCE_TICK if self._configuration & _ON_REFERENCE_CLOCK else 1

    def _configure(self, core: int, bits: int) -> None:
        self._configuration = bits & ~(_ENABLE | _RESETS)
        self._timer.switch(core, on=bool(bits & _ENABLE))
        if bits & _RESETS:
            self._timer.write(core, 0)

    def skip_to_interrupt(self) -> bool:
        """Let the time pass until the timer interrupts. Returns False if it never will."""
        if not (self._timer.is_running and self._configuration & _INTERRUPTS):
            return False
        reached = max(self._compare * self._period, self._timer.read(CONTROLLER))
        self._timer.write(CONTROLLER, 0 if self._configuration & _RESTARTS else reached)
        self._timer.switch(CONTROLLER, on=not self._configuration & _ONE_SHOT)
        return True


class Timers(Device):
    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self._interrupts = board.device(Interrupts)
        for position, timer in enumerate(board.meters.cluster_timers):
            TimerRegisters(timer, _OF_CLUSTER + 4 * position, board)
        self._of_controller = [
            TimerRegisters(timer, _OF_CONTROLLER + 4 * position, board)
            for position, timer in enumerate(board.meters.controller_timers)
        ]

    def wake_controller(self) -> bool:
        """Call it when every core sleeps. Returns whether a timer has woken the controller."""
        for line, timer in enumerate(self._of_controller, _FIRST_LINE):
            if self._interrupts.is_awaited(line) and timer.skip_to_interrupt():
                self._interrupts.raise_line(line)
                return True
        return False
