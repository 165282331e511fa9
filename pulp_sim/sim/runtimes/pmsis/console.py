"""What the guest prints."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from pulp_sim.findings.facts import Abort, EndlessOutput, PrintedFailure
from pulp_sim.findings.finding import Finding
from pulp_sim.model.site import Site
from pulp_sim.sim.checked_memory import CheckedMemory
from pulp_sim.sim.machine.work import Work
from pulp_sim.sim.reporter import Reporter
from pulp_sim.sim.runtimes.pmsis.printf import FIELD_LIMIT, Formatter
from pulp_sim.sim.runtimes.pmsis.services import Handlers, Service

OUTPUT_LIMIT = 16 << 20
_MOST_FAILURES, _LONGEST_LINE = 4096, 200


class Console:
    def __init__(
        self,
        memory: CheckedMemory,
        reporter: Reporter,
        work: Work,
        stream: Callable[[bytes], None] | None,
        fail_on: re.Pattern[str] | None,
    ) -> None:
        self._memory, self._reporter, self._work = memory, reporter, work
        self._stream, self._fail_on = stream, fail_on
        self.output = bytearray()
        self._failures: dict[str, Finding] = {}
        self._scanned = 0

    def handlers(self) -> Handlers:
        return {
            Service.WRITE: self._write,
            Service.PRINT: self._print,
            Service.FORMAT: self._format,
            Service.ABORT: self._abort,
        }

    def _formatted(self, core: int, template: int, values: int) -> bytes:
        read, read_string = partial(self._memory.read, core), partial(self._memory.read_string, core)
        text = bytearray()
        for piece in Formatter(read, read_string, partial(self._memory.write, core), values).pieces(template):
            self._work.request()
            self._work.copy(len(piece))
            text += piece
            self._refuse_past_the_limit(core, len(text))
        return bytes(text)

    def _refuse_past_the_limit(self, core: int, size: int) -> None:
        if size > OUTPUT_LIMIT:
            raise self._reporter.stop(core, EndlessOutput(OUTPUT_LIMIT))

    def _write(self, core: int, arguments: Sequence[int]) -> None:
        self.emit(core, self._memory.read(core, arguments[0], arguments[1]))

    def _print(self, core: int, arguments: Sequence[int]) -> int:
        text = self._formatted(core, arguments[0], arguments[1])
        self.emit(core, text)
        return len(text)

    def _format(self, core: int, arguments: Sequence[int]) -> int:
        text = self._formatted(core, arguments[0], arguments[1])
        if room := arguments[3]:
            self._memory.write(core, arguments[2], text[: room - 1] + b"\0")
        return len(text)

    def _abort(self, core: int, arguments: Sequence[int]) -> None:
        condition = arguments[0] and self._memory.read_string(core, arguments[0], FIELD_LIMIT)
        raise self._reporter.stop(core, Abort(condition.decode(errors="replace") if condition else None))

    def emit(self, core: int, text: bytes) -> None:
        self._refuse_past_the_limit(core, len(self.output) + len(text))
        self.output += text
        if self._stream:
            self._stream(text)
        if b"\n" in text:
            self.scan(core, self.output.rindex(b"\n") + 1)

    def scan(self, core: int | None, end: int) -> None:
        """Look for the mark of a failed test in the lines that are new, up to `end`."""
        if self._fail_on:
            lines = self.output[self._scanned : end].decode(errors="replace").splitlines()
            for line in filter(self._fail_on.search, lines):
                self._fail(core, PrintedFailure(line.strip()[:_LONGEST_LINE]))
        self._scanned = end

    def _fail(self, core: int | None, printed: PrintedFailure) -> None:
        detail = printed.detail
        if detail not in self._failures and len(self._failures) >= _MOST_FAILURES:
            detail = next(reversed(self._failures))  # it still counts
        if first := self._failures.get(detail):
            self._failures[detail] = replace(first, count=first.count + 1)
        else:
            self._failures[detail] = Finding(printed, Site() if core is None else self._reporter.site(core))

    @property
    def failures(self) -> Iterable[Finding]:
        return self._failures.values()
