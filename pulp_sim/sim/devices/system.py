"""The instructions of machine mode: those on CSRs, mret and wfi."""

from pulp_sim.isa.table import table_of
from pulp_sim.model.hardware import Wait
from pulp_sim.model.target import CONTROLLER, PERF_EVENTS_CSR
from pulp_sim.sim.devices.board import Board, Device
from pulp_sim.sim.devices.controller import MCAUSE, MEPC, MSTATUS, MTVEC, Interrupts
from pulp_sim.sim.machine.chip import Unanswered

_PERF_MODE, _COUNTERS, _ALL_COUNTERS = 0xCC1, range(0x780, 0x79F), 0x79F
_HART_IDS = 0xF14, 0x014
_MSCRATCH, _OLD_PERF_EVENTS, _OLD_PERF_MODE = 0x340, 0x7A0, 0x7A1
_PLAIN = {
    MSTATUS,
    MTVEC,
    MEPC,
    MCAUSE,
    _MSCRATCH,
    _OLD_PERF_EVENTS,
    _OLD_PERF_MODE,
    _PERF_MODE,
    _ALL_COUNTERS,
}


class System(Device):
    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self._interrupts, self._meters = board.device(Interrupts), board.meters
        self._csrs: dict[int, dict[int, int]] = {CONTROLLER: self._interrupts.csrs}

    def execute(self, core: int, _: object) -> None:
        state = self._machine.cores[core]
        it = self._machine.instruction(state.pc)
        name, number = table_of(self._machine.isa).rows[it.row].mnemonic, it.imm2 & 0xFFF
        if name == "wfi":
            self._interrupts.wait() if core == CONTROLLER else self._chip.sleep(core, Wait.EVENT)
        elif name == "mret":
            if core != CONTROLLER:
                raise Unanswered
            self._interrupts.leave()
        elif (old := self._read(core, number)) is None:
            raise Unanswered
        else:
            bits = it.imm if name.endswith("i") else state.registers[it.rs1]
            if name.startswith("csrrw") or bits:
                self._write(core, number, {"w": bits, "s": old | bits, "c": old & ~bits}[name[4]])
            if it.rd:
                state.registers[it.rd] = old & 0xFFFF_FFFF

    def _read(self, core: int, number: int) -> int | None:
        if number in _COUNTERS:
            return self._meters.counters_of(core).read(number - _COUNTERS.start)
        if number == PERF_EVENTS_CSR:
            return self._meters.counters_of(core).events
        if number in _HART_IDS:
            return int(self._machine.cores[core].hart_id)
        return self._csrs.get(core, {}).get(number, 0) if number in _PLAIN else None

    def _write(self, core: int, number: int, value: int) -> None:
        self._csrs.setdefault(core, {})[number] = value
        if number in _COUNTERS or number == _ALL_COUNTERS:
            self._meters.counters_of(core).write(
                number - _COUNTERS.start if number in _COUNTERS else None, value
            )
        elif number == PERF_EVENTS_CSR:
            self._meters.counters_of(core).configure(value)
        elif number == _PERF_MODE:
            self._meters.counters_of(core).switch(on=bool(value & 1))
