"""What the guest prints."""

import re
from collections.abc import Callable, Sequence

from pulp_sim.model.finding import Finding, Kind
from pulp_sim.sim.emulator import Board, Stopped
from pulp_sim.sim.pmsis.printf import FIELD_LIMIT, Formatter

OUTPUT_LIMIT = 16 << 20


class Console:
    def __init__(
        self, board: Board, stream: Callable[[bytes], None] | None, fail_on: re.Pattern[str] | None
    ) -> None:
        self._board, self._stream, self._fail_on = board, stream, fail_on
        self.output = bytearray()
        self.failure: Finding | None = None
        self._scanned = 0

    def write(self, core: int, arguments: Sequence[int]) -> None:
        self._emit(core, self._board.read(core, arguments[0], arguments[1]))

    def print(self, core: int, arguments: Sequence[int]) -> int:
        text = Formatter(self._board, core, arguments[1]).format(arguments[0])
        self._emit(core, text)
        return len(text)

    def format(self, core: int, arguments: Sequence[int]) -> int:
        text = Formatter(self._board, core, arguments[1]).format(arguments[0])
        if room := arguments[3]:
            self._board.write(core, arguments[2], text[: room - 1] + b"\0")
        return len(text)

    def abort(self, core: int, arguments: Sequence[int]) -> None:
        condition = arguments[0] and self._board.read_string(core, arguments[0], FIELD_LIMIT)
        message = (
            f"assertion failed: {condition.decode(errors='replace')}" if condition else "abort() was called"
        )
        raise Stopped(Finding(Kind.APP_FAILED, message, self._board.site(core)))

    def _emit(self, core: int, text: bytes) -> None:
        if len(self.output) + len(text) > OUTPUT_LIMIT:
            message = f"the output passes the limit of {OUTPUT_LIMIT >> 20} MiB"
            raise Stopped(Finding(Kind.HANG, message, self._board.site(core)))
        self.output += text
        if self._stream:
            self._stream(text)
        if b"\n" in text:
            self.scan(core, self.output.rindex(b"\n") + 1)

    def scan(self, core: int | None, end: int) -> None:
        """Look for the mark of a failed test in the lines that are new, up to `end`."""
        if self._fail_on and not self.failure:
            lines = self.output[self._scanned : end].decode(errors="replace").splitlines()
            if (line := next(filter(self._fail_on.search, lines), None)) is not None:
                site = () if core is None else (self._board.site(core),)
                self.failure = Finding(Kind.APP_FAILED, f"the app printed: {line.strip()[:200]}", *site)
        self._scanned = end
