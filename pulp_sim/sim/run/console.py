"""Shows what the guest prints, and looks for the marks of a failed test in it."""

from collections import Counter
from collections.abc import Sequence

from pulp_sim.build import host
from pulp_sim.findings.facts import PrintedFailure
from pulp_sim.findings.finding import Finding
from pulp_sim.sim.machine.chip import Chip
from pulp_sim.sim.observers.conditions import Conditions

MOST_FAILURES, _LONGEST_LINE = 4096, 200


def printed(chip: Chip, start: int = 0, end: int | None = None) -> bytes:
    output = chip.state.console.output
    size = (output.count if end is None else end) - start
    return bytes(host.ffi().unpack(output.items + start, size)) if size else b""


class Console:
    def __init__(self, chip: Chip, conditions: Conditions) -> None:
        self._chip, self._stream, self._fail_on = chip, conditions.stream, conditions.fail_on
        self._shown = self._scanned = 0
        self._failures: dict[str, tuple[PrintedFailure, int]] = {}  # by detail, the first and its place
        self._counts: Counter[str] = Counter()
        chip.state.console.keeps_line_ends = self._fail_on is not None

    def catch_up(self) -> None:
        if self._stream and (text := printed(self._chip, self._shown)):
            self._shown += len(text)
            self._stream(text)
        if (ends := self._chip.state.console.line_ends).count:
            words = memoryview(host.ffi().buffer(ends.items, 8 * ends.count)).cast("I").tolist()
            ends.count = 0
            self._scan(words[::2], words[1::2])

    def _scan(self, ends: Sequence[int], places: Sequence[int]) -> None:
        assert self._fail_on
        start, self._scanned = self._scanned, ends[-1]
        text = printed(self._chip, start, ends[-1])
        if not any(map(self._fail_on.search, set(text.decode(errors="replace").splitlines()))):
            return
        pieces = (text[a - start : b - start] for a, b in zip([start, *ends], ends, strict=False))
        for (piece, place), count in Counter(zip(pieces, places, strict=True)).items():
            for line in filter(self._fail_on.search, piece.decode(errors="replace").splitlines()):
                self._fail(PrintedFailure(line.strip()[:_LONGEST_LINE]), place, count)

    def _fail(self, failure: PrintedFailure, place: int, count: int) -> None:
        detail = failure.detail
        if detail not in self._failures and len(self._failures) >= MOST_FAILURES:
            detail = next(reversed(self._failures))  # it still counts
        self._failures.setdefault(detail, (failure, place))
        self._counts[detail] += count

    def failures(self) -> list[Finding]:
        """Once the run is over."""
        self.catch_up()
        if self._fail_on:
            self._scan([self._chip.state.console.output.count], [0])
        site = self._chip.machine.objects.site
        return [Finding(facts, site(at), self._counts[key]) for key, (facts, at) in self._failures.items()]
