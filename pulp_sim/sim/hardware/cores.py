"""Which cores run, and what the others wait for."""

from collections.abc import Iterable

from pulp_sim.model.hardware import Wait
from pulp_sim.sim.machine.memory import Block
from pulp_sim.sim.run.emulator import Emulator

MASTER = 0
NO_PARENT = -1
_HEAD_START = 10**9  # cycles: with timing on, this is what keeps cores in a given order


class Blocked(Exception):
    """The core has been put to sleep, and its request is to be served again when it wakes."""


class Cores:
    def __init__(self, emulator: Emulator, *, reverse: bool | None) -> None:
        self._machine = emulator.machine
        self._checkers, self._timing = emulator.checkers, emulator.timing
        self.reverse = reverse
        self.awake = bytearray()  # in the order of their turns
        self.waits: dict[int, Wait] = {}  # what each core last slept for
        self.meetings = 0

    def sleep(self, core: int, reason: Wait) -> None:
        self.awake.remove(core)
        self.waits[core] = reason
        if self._timing:
            self._timing.sleep(core, reason)

    def wake(self, cores: Iterable[int], waker: int | None, latency: int = 0) -> None:
        ordered = sorted(cores, reverse=bool(self.reverse))
        self.awake.extend(ordered)
        if self._timing:
            at = 0 if waker is None else self._timing.now(waker) + latency
            for core in ordered:
                self._timing.wake(core, at)
                at += 0 if self.reverse is None else _HEAD_START

    def give_way(self, core: int) -> None:
        self.awake.remove(core)
        self.awake.append(core)

    def meet(self, members: int) -> None:
        """Order all that these cores have done before all that they do next. Each core is a bit."""
        self.meetings += 1
        if checkers := self._checkers:
            checkers.lib.races_meet(checkers.state, members)

    def set_stack(self, core: int, stack: Block, advised: int = 0) -> None:
        """Using more than `advised` bytes of it is a warning."""
        self._machine.set_stack(core, stack)
        if self._checkers:
            self._checkers.set_stack(core, stack, advised)

    def stuck(self) -> dict[int, Wait]:
        """Once no core is awake, those that wait for something."""
        waits: dict[int, Wait] = {
            core: wait for core, wait in sorted(self.waits.items()) if wait not in (Wait.JOIN, Wait.IDLE)
        }
        # The controller and the master wait for events whenever they have nothing to do.
        return {core: wait for core, wait in waits.items() if wait is not Wait.EVENT} or waits
