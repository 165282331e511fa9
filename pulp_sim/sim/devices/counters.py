"""The timers and each core's performance counters."""

from typing import Protocol

import numpy as np

from pulp_sim.model.target import CONTROLLER
from pulp_sim.model.values import Array
from pulp_sim.sim.machine.chip import Chip

EVENTS = 17  # those that a core counts; PI_PERF_CYCLES, which is a timer, has this number


class Clock(Protocol):
    """The timing model."""

    def now(self, core: int) -> int: ...

    def events(self, core: int) -> Array: ...


class Timer:
    """Counts cycles. Without the timing model it counts work instead, so that a loop that polls it ends."""

    def __init__(self, chip: Chip, timing: Clock | None) -> None:
        self._timing, self._state = timing, chip.machine.state
        self._counted, self._since = 0, 0
        self.is_running = False

    def _now(self, core: int) -> int:
        return self._timing.now(core) if self._timing else int(self._state.spent)

    def read(self, core: int) -> int:
        return self._counted + self.is_running * max(0, self._now(core) - self._since)

    def write(self, core: int, value: int) -> None:
        self._counted, self._since = value, self._now(core)

    def switch(self, core: int, *, on: bool) -> None:
        self.write(core, self.read(core))
        self.is_running = on


class Counters:
    """Those of one core. They read the timing model, and stay at zero without it."""

    def __init__(self, timing: Clock | None, core: int) -> None:
        self._timing, self._core = timing, core
        self._counted, self._since = np.zeros(EVENTS, np.int64), self._now()
        self.events = 0  # a bit for each that is configured
        self.is_running = False

    def _now(self) -> Array:
        return self._timing.events(self._core)[:EVENTS] if self._timing else np.zeros(EVENTS, np.int64)

    def _update(self) -> None:
        now = self._now()
        if self.is_running:
            self._counted += (now - self._since) * (self.events >> np.arange(EVENTS) & 1)
        self._since = now

    def configure(self, events: int) -> None:
        self._update()
        self.events = events

    def switch(self, *, on: bool) -> None:
        self._update()
        self.is_running = on

    def read(self, event: int) -> int:
        self._update()
        return int(self._counted[event]) if event < EVENTS else 0

    def write(self, event: int | None, value: int) -> None:
        """Set one counter, or with None all of them."""
        self._update()
        self._counted[slice(None) if event is None else slice(event, event + 1)] = value


class Meters:
    """All of them, for one run. Services and registers reach the same ones."""

    def __init__(self, chip: Chip, timing: Clock | None) -> None:
        self._timing = timing
        # Each unit has two timers, and the perf calls use the first.
        self.cluster_timers, self.controller_timers = (
            [Timer(chip, timing) for _ in range(2)] for _ in range(2)
        )
        self._counters: dict[int, Counters] = {}

    def timer_of(self, core: int) -> Timer:
        return (self.controller_timers if core == CONTROLLER else self.cluster_timers)[0]

    def counters_of(self, core: int) -> Counters:
        if core not in self._counters:
            self._counters[core] = Counters(self._timing, core)
        return self._counters[core]
