"""Barriers and the mutex, and the order that they give to the cores' accesses."""

from collections import deque
from typing import Any

from pulp_sim.build import host
from pulp_sim.findings.facts import BrokenRule, Holder
from pulp_sim.findings.kinds import Rule
from pulp_sim.model.hardware import Wait
from pulp_sim.model.target import CONTROLLER
from pulp_sim.sim.emulator import Emulator
from pulp_sim.sim.hardware.cores import Cores


class Ordering:
    """What a core did before it released this comes before what another does after acquiring it."""

    def __init__(self, emulator: Emulator) -> None:
        self._checkers = emulator.checkers
        self._clock: Any = None

    def release(self, core: int) -> None:
        if checkers := self._checkers:
            self._clock = self._clock or host.ffi().new("uint32_t[]", checkers.lib.CORES)
            checkers.lib.races_release(checkers.state, core, self._clock)

    def acquire(self, core: int) -> None:
        if self._clock and (checkers := self._checkers):
            checkers.lib.races_acquire(checkers.state, core, self._clock)


class Barrier:
    def __init__(self, emulator: Emulator, cores: Cores) -> None:
        self._cores, self._latency = cores, emulator.target.barrier_latency
        self.members = 0  # a bit for each core
        self.waiting: list[int] = []

    def arrive(self, core: int) -> None:
        self._cores.sleep(core, Wait.BARRIER)
        self.waiting.append(core)
        if len(self.waiting) >= self.members.bit_count():
            members = [each for each in self.waiting if self.members >> each & 1]
            if members and len(members) == self.members.bit_count():
                self.waiting = [each for each in self.waiting if each not in members]
                self._cores.meet(self.members)
                self._cores.wake(members, core, self._latency)


class Mutex:
    """The critical section and the DMA calls share it. Only the critical section orders accesses, because
    code that relies on the order of its DMA calls is right by luck."""

    def __init__(self, emulator: Emulator, cores: Cores) -> None:
        self._cores, self._reporter = cores, emulator.reporter
        self._latency, self._ordering = emulator.target.barrier_latency, Ordering(emulator)
        self._queue: deque[tuple[int, Wait]] = deque()  # the holder first
        self._checkers, self._was_entered = emulator.checkers, False

    @property
    def has_ordered(self) -> bool:
        """Whether it, or a lock on the test-and-set alias, has ordered any accesses."""
        return self._was_entered or bool(self._checkers and self._checkers.state.lock_count)

    def lock(self, core: int, purpose: Wait = Wait.MUTEX) -> bool:
        """Returns False if the core has to sleep. It holds the mutex when it wakes."""
        self._queue.append((core, purpose))
        if len(self._queue) > 1:
            self._cores.sleep(core, purpose)
            return False
        self._enter()
        return True

    def _enter(self) -> None:
        core, purpose = self._queue[0]
        if purpose is Wait.MUTEX:
            self._was_entered = True
            self._ordering.acquire(core)

    def is_held_by(self, core: int) -> bool:
        return bool(self._queue) and self._queue[0][0] == core

    def unlock(self, core: int) -> None:
        if not self.is_held_by(core):
            self._reporter.report(core, BrokenRule(Rule.UNLOCK_WITHOUT_LOCK, holder=self.holder))
        if self._queue and self._queue.popleft()[1] is Wait.MUTEX:  # as on the chip, whoever held it
            self._ordering.release(core)
        if self._queue:
            self._enter()
            self._cores.wake([self._queue[0][0]], core, self._latency)

    @property
    def holder(self) -> Holder | None:
        if not self._queue:
            return None
        core, purpose = self._queue[0]
        return Holder(None if core == CONTROLLER else core, purpose)
