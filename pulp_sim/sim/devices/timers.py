"""The registers of a timer. Each unit has two timers, whose registers alternate."""

from pulp_sim.model.target import CONTROLLER
from pulp_sim.sim.devices.counters import Timer
from pulp_sim.sim.devices.registers import Registers

_CONFIGURATION, _COUNT, _COMPARE, _START, _RESET = 0, 8, 0x10, 0x18, 0x20
_ENABLE, _RESETS, _INTERRUPTS, _RESTARTS, _ONE_SHOT, _ON_REFERENCE_CLOCK = 1, 2, 4, 0x10, 0x20, 0x80
_CYCLES_PER_REFERENCE_TICK = 50_000_000 // 32_768  # the SDK's clock after reset, and the crystal


class TimerRegisters:
    def __init__(self, timer: Timer, address: int, registers: Registers) -> None:
        self._timer = timer
        self._configuration = self._compare = 0
        reads, writes = registers.reads, registers.writes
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
