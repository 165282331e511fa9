"""Serves what a core does outside the memories: accesses to devices, and the instructions of machine mode."""

from collections.abc import Callable

from pulp_sim.findings.facts import BrokenRule, NullLoad
from pulp_sim.findings.kinds import Rule
from pulp_sim.model.peripherals import CLUSTER, global_address
from pulp_sim.model.target import CONTROLLER, L1_BASE, L2_BASE
from pulp_sim.sim.devices.controller import Interrupts
from pulp_sim.sim.devices.counters import Timer
from pulp_sim.sim.devices.event_unit import EventUnit, is_in_dma_call
from pulp_sim.sim.devices.mchan import Mchan
from pulp_sim.sim.devices.registers import Registers
from pulp_sim.sim.devices.system import System
from pulp_sim.sim.devices.timers import TimerRegisters
from pulp_sim.sim.hardware.chip import Chip
from pulp_sim.sim.hardware.cores import NO_PARENT
from pulp_sim.sim.run.emulator import Emulator
from pulp_sim.sim.run.faults import stopped_by_fault
from pulp_sim.sim.runtimes.pmsis.console import Console
from pulp_sim.sim.runtimes.pmsis.services import Handlers
from pulp_sim.support.errors import Error

_FETCH_ENABLE, _BOOT_ADDRESSES, _CLUSTER_TIMER = CLUSTER + 8, CLUSTER + 0x40, CLUSTER + 0x400
_CONTROLLER_TIMER, _FIRST_TIMER_LINE = 0x1A10_B000, 10
_CONSOLE, _EXIT, _HAS_EXITED = range(0x1A10_F000, 0x1A11_0000), 0x1A10_40A0, 1 << 31
# Registers that only have to keep what is written: clocks, the cache's controls, pads and the SoC's events.
_STORAGE = [
    range(start, start + size)
    for start, size in [
        (CLUSTER, 0x400),
        (CLUSTER + 0x1400, 0x400),
        (0x1A10_0000, 0x1000),
        (0x1A10_4000, 0x1000),
        (0x1A10_6000, 0x1000),
    ]
]
_NULL_REACH = 16 << 10  # an address below this is taken for an offset from NULL


class Bus:
    def __init__(
        self, emulator: Emulator, chip: Chip, console: Console, leave: Callable[[int, int], None]
    ) -> None:
        """`leave` ends the run, for a core and with an exit status."""
        self._emulator, self._machine, self._reporter = emulator, emulator.machine, emulator.reporter
        self._cores, self._console, self._leave = chip.cores, console, leave
        self._registers = registers = Registers(emulator.machine)
        self._stored: dict[int, int] = {}
        self._lines: dict[int, bytearray] = {}  # by core, what it has printed of its current line
        self._started = 0
        self.interrupts = Interrupts(emulator.machine, chip.cores, registers)
        self._system = System(emulator.machine, chip, self.interrupts)
        Mchan(chip.dma, EventUnit(emulator, chip, registers), registers, emulator)
        for position, timer in enumerate([chip.cluster_timer, Timer(emulator)]):
            TimerRegisters(timer, _CLUSTER_TIMER + 4 * position, registers)
        self._timers = [
            TimerRegisters(timer, _CONTROLLER_TIMER + 4 * position, registers)
            for position, timer in enumerate([chip.controller_timer, Timer(emulator)])
        ]
        registers.writes[_FETCH_ENABLE], registers.writes[_EXIT] = self._start_cores, self._exit

    def handlers(self) -> Handlers:
        lib = self._machine.lib
        return {lib.STOP_READ: self._read, lib.STOP_WRITE: self._write, lib.STOP_SYSTEM: self._execute}

    def _address(self, core: int) -> int:
        address: int = self._machine.cores[core].fault_address
        return address if core == CONTROLLER else global_address(address)

    def _read(self, core: int, _: object) -> None:
        address = self._address(core)
        if read := self._registers.reads.get(address):
            value = read(core)
        elif any(address in span for span in _STORAGE):
            value = self._stored.get(address, 0)
        elif address < _NULL_REACH and self._machine.state.is_sdk:
            value = self._read_near_null(core, address)
        else:
            raise stopped_by_fault(self._emulator, core, self._machine.lib.STOP_READ)
        self._registers.complete_read(core, value)

    def _write(self, core: int, _: object) -> None:
        address, value = self._address(core), self._machine.cores[core].fault_value
        if write := self._registers.writes.get(address):
            write(core, value)
        elif address in _CONSOLE:
            self._print(core, value & 0xFF)
        elif any(address in span for span in _STORAGE):
            self._stored[address] = value
        elif address < 4 and self._machine.state.is_sdk and is_in_dma_call(self._machine, core):
            self._reporter.report(core, BrokenRule(Rule.NULL_HANDLE))
            self._machine.memory.write(L1_BASE, value.to_bytes(4, "little"))
            if self._emulator.checkers:
                self._emulator.checkers.define(L1_BASE, 4)
        else:
            raise stopped_by_fault(self._emulator, core, self._machine.lib.STOP_WRITE)

    def _read_near_null(self, core: int, address: int) -> int:
        """On the chip, it reads whatever is at the start of the core's own memory."""
        self._reporter.report(core, NullLoad(address, is_unused=False))
        it = self._machine.instruction(self._machine.cores[core].pc)
        content = self._machine.memory.read((L2_BASE if core == CONTROLLER else L1_BASE) + address, it.width)
        return int.from_bytes(content, "little", signed=it.sign_extends)

    def _execute(self, core: int, _: object) -> None:
        if not self._system.execute(core):
            raise stopped_by_fault(self._emulator, core, self._machine.lib.STOP_SYSTEM)

    def _start_cores(self, core: int, cores: int) -> None:
        if cores >> (count := self._emulator.target.cores):
            raise Error(
                f"the program starts {cores.bit_length()} cores, and there are {count}; raise --cores"
            )
        for each in range(cores.bit_length()):
            if (cores & ~self._started) >> each & 1:
                self.boot(each, self._stored.get(_BOOT_ADDRESSES + 4 * each, 0), core)
        self._started |= cores

    def boot(self, core: int, address: int, waker: int | None) -> None:
        """Start a core as a reset does, with no stack."""
        self._machine.cores[core].stack_top = 0
        self._machine.start(1 << core, NO_PARENT, address, 0, 0)
        self._cores.wake([core], waker)

    def _exit(self, core: int, word: int) -> None:
        if word & _HAS_EXITED:
            self._leave(core, word if word & _HAS_EXITED >> 1 else word & ~_HAS_EXITED)

    def _print(self, core: int, character: int) -> None:
        (line := self._lines.setdefault(core, bytearray())).append(character)
        if character == ord("\n") or len(line) >= 4096:
            self._console.emit(core, bytes(self._lines.pop(core)))

    def flush(self) -> None:
        while self._lines:
            core, line = self._lines.popitem()
            self._console.emit(core, bytes(line))

    def wake_by_timer(self) -> bool:
        """Call it when every core sleeps. Returns whether a timer has woken the controller."""
        for line, timer in enumerate(self._timers, _FIRST_TIMER_LINE):
            if self.interrupts.is_awaited(line) and timer.skip_to_interrupt():
                self.interrupts.raise_line(line)
                return True
        return False
