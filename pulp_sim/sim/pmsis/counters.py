"""The performance counters behind pi_perf_*. They read the timing model, and stay at zero without it."""

from collections.abc import Sequence

import numpy as np

from pulp_sim.model.numerics import Array
from pulp_sim.sim.observers.timing import Timing
from pulp_sim.sim.pmsis.services import Handlers, Service


class Counters:
    def __init__(self, timing: Timing | None) -> None:
        self._timing = timing
        self._counted: dict[int, Array] = {}  # by core, up to its last stop
        self._started: dict[int, Array] = {}  # by core, the model's counts when it last started

    def handlers(self) -> Handlers:
        return {
            Service.PERF_RESET: self._reset,
            Service.PERF_START: self._start,
            Service.PERF_STOP: self._stop,
            Service.PERF_READ: self._read,
        }

    def _now(self, core: int) -> Array:
        return self._timing.events(core) if self._timing else np.zeros(0, np.int64)

    def _total(self, core: int) -> Array:
        now = self._now(core)
        return np.asarray(self._counted.get(core, 0) + now - self._started.get(core, now))

    def _reset(self, core: int, _: object) -> None:
        self._counted.pop(core, None)
        if core in self._started:
            self._started[core] = self._now(core)

    def _start(self, core: int, _: object) -> None:
        self._started.setdefault(core, self._now(core))

    def _stop(self, core: int, _: object) -> None:
        self._counted[core] = self._total(core)
        self._started.pop(core, None)

    def _read(self, core: int, arguments: Sequence[int]) -> int:
        total, event = self._total(core), arguments[0]
        return int(total[event]) if event < len(total) else 0
