"""The interrupts of the controller core."""

import functools

from pulp_sim.model.hardware import Wait
from pulp_sim.model.target import CONTROLLER
from pulp_sim.sim.devices.board import Board, Device

MSTATUS, MTVEC, MEPC, MCAUSE = 0x300, 0x305, 0x341, 0x342
_ENABLED, _WAS_ENABLED = 1 << 3, 1 << 7  # bits of mstatus
_IS_INTERRUPT = 1 << 31
_BASE = 0x1A10_9800
_MASK, _STATUS, _SETS, _CLEARS = 0, 0xC, 4, 8


class Interrupts(Device):
    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self._core = self._machine.cores[CONTROLLER]
        self.csrs = {MSTATUS: 0, MTVEC: 0, MEPC: 0, MCAUSE: 0}
        self._bits = {_MASK: 0, _STATUS: 0}
        self._sleeps = False
        for offset in self._bits:
            board.reads[_BASE + offset] = functools.partial(self._read, offset)
            for change in 0, _SETS, _CLEARS:
                board.writes[_BASE + offset + change] = functools.partial(self._write, offset, change)

    def _read(self, offset: int, core: int) -> int:
        return self._bits[offset]

    def _write(self, offset: int, change: int, core: int, bits: int) -> None:
        old = self._bits[offset]
        self._bits[offset] = {0: bits, _SETS: old | bits, _CLEARS: old & ~bits}[change]
        if self._sleeps and self._pending:
            self._sleeps = False
            self._chip.wake([CONTROLLER], core)

    @property
    def _pending(self) -> int:
        return self._bits[_MASK] & self._bits[_STATUS]

    def is_awaited(self, line: int) -> bool:
        return self._sleeps and bool(self._bits[_MASK] >> line & 1)

    def raise_line(self, line: int) -> None:
        self._write(_STATUS, _SETS, CONTROLLER, 1 << line)

    def wait(self) -> None:
        """As wfi does, it wakes for a pending interrupt even while mstatus disables them."""
        if not self._pending:
            self._sleeps = True
            self._chip.sleep(CONTROLLER, Wait.EVENT)

    def deliver(self) -> None:
        """Call it before each turn of the controller."""
        if not (self._pending and self.csrs[MSTATUS] & _ENABLED):
            return
        line = self._pending.bit_length() - 1
        self._bits[_STATUS] &= ~(1 << line)
        self.csrs[MEPC], self.csrs[MCAUSE] = self._core.after_service or self._core.pc, _IS_INTERRUPT | line
        self.csrs[MSTATUS] = self.csrs[MSTATUS] & ~_ENABLED | _WAS_ENABLED
        self._core.passes_breakpoint = False
        self._core.after_service = self._handler((self.csrs[MTVEC] & ~0xFF) + 4 * line)

    def _handler(self, vector: int) -> int:
        """The runtime writes a jump into each vector as it runs, so the decoded code is out of date."""
        if not self._machine.memory.allows(vector, 4, write=False):
            return vector
        return (
            vector
            + _jump_of(self._machine.memory.read(vector, 4), self._machine.isa, self._machine.lib.OP_JUMP)
        ) % 2**32

    def leave(self) -> None:
        status = self.csrs[MSTATUS]
        self.csrs[MSTATUS] = status & ~_ENABLED | (_ENABLED if status & _WAS_ENABLED else 0) | _WAS_ENABLED
        self._core.after_service = self.csrs[MEPC] & ~1


@functools.cache
def _jump_of(code: bytes, isa: str, jump: int) -> int:
    from pulp_sim.isa.decoder import decode

    instruction = decode(code, isa)[0]
    return int(instruction["imm"]) if instruction["operation"] == jump and not instruction["rd"] else 0
