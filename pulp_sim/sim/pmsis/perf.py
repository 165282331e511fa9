"""The pi_perf_ calls."""

from collections.abc import Sequence

from pulp_sim.sim.hardware.chip import Chip
from pulp_sim.sim.hardware.counters import EVENTS
from pulp_sim.sim.pmsis.services import Handlers, Service


class PerfCalls:
    def __init__(self, chip: Chip) -> None:
        self._chip = chip

    def handlers(self) -> Handlers:
        return {
            Service.PERF_CONF: lambda core, arguments: self._chip.counters_of(core).configure(arguments[0]),
            Service.PERF_RESET: self._reset,
            Service.PERF_START_ALL: self._start_all,
            Service.PERF_START: lambda core, _: self._switch(core, on=True),
            Service.PERF_STOP: lambda core, _: self._switch(core, on=False),
            Service.PERF_READ: self._read,
        }

    def _reset(self, core: int, _: object) -> None:
        self._chip.timer_of(core).write(core, 0)
        self._chip.counters_of(core).write(None, 0)

    def _switch(self, core: int, *, on: bool) -> None:
        self._chip.timer_of(core).switch(core, on=on)
        self._chip.counters_of(core).switch(on=on)

    def _start_all(self, core: int, _: object) -> None:
        self._chip.counters_of(core).configure((1 << EVENTS) - 1)
        self._switch(core, on=True)

    def _read(self, core: int, arguments: Sequence[int]) -> int:
        if (event := arguments[0]) == EVENTS:
            return self._chip.timer_of(core).read(core)
        return self._chip.counters_of(core).read(event)
