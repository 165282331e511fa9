"""The port to which the SDK prints, one character at a time."""

from pulp_sim.sim.devices.board import Board, Device

_ADDRESS, _SIZE = 0x1A10_F000, 0x1000
_LONGEST_LINE = 4096


class Stdout(Device):
    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self._lines: dict[int, bytearray] = {}  # by core, what it has printed of its current line
        board.map(_ADDRESS, _SIZE, None, self._print)

    def _print(self, core: int, address: int, value: int) -> None:
        (line := self._lines.setdefault(core, bytearray())).append(value & 0xFF)
        if line.endswith(b"\n") or len(line) >= _LONGEST_LINE:
            self._emit(core)

    def _emit(self, core: int) -> None:
        line = bytes(self._lines.pop(core))
        self._chip.lib.console_write(self._chip.state, core, line, len(line))

    def finish(self) -> None:
        for core in reversed(list(self._lines)):
            self._emit(core)
