"""The pi_perf_ calls."""

from collections.abc import Sequence
from functools import partial

from pulp_sim.sim.hardware.chip import Chip
from pulp_sim.sim.hardware.counters import EVENTS, Timer
from pulp_sim.sim.pmsis.services import Handlers, Service


class PerfCalls:
    def __init__(self, chip: Chip) -> None:
        self._chip = chip

    def handlers(self) -> Handlers:
        timed = Service.PERF_RESET, Service.PERF_START, Service.PERF_STOP, Service.PERF_READ
        return {
            Service.PERF_CONF: lambda core, arguments: self._chip.counters_of(core).configure(arguments[0]),
            Service.PERF_WITH_TIMER: self._with_named_timer,
            **{service: partial(self._with_own_timer, service) for service in timed},
        }

    def _with_own_timer(self, service: int, core: int, arguments: Sequence[int]) -> int | None:
        return self._serve(service, core, self._chip.timer_of(core), arguments[0])

    def _with_named_timer(self, core: int, arguments: Sequence[int]) -> int | None:
        event, service, is_controllers = arguments[0:3]
        timer = self._chip.controller_timer if is_controllers else self._chip.cluster_timer
        return self._serve(service, core, timer, event)

    def _serve(self, service: int, core: int, timer: Timer, event: int) -> int | None:
        counters = self._chip.counters_of(core)
        if service == Service.PERF_READ:
            return timer.read(core) if event == EVENTS else counters.read(event)
        if service == Service.PERF_RESET:
            timer.write(core, 0)
            counters.write(None, 0)
        else:
            timer.switch(core, on=service == Service.PERF_START)
            counters.switch(on=service == Service.PERF_START)
        return None
