"""Which cores run, and what the others wait for."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from pulp_sim.model.finding import Finding, Kind
from pulp_sim.model.target import CONTROLLER
from pulp_sim.sim.emulator import Emulator
from pulp_sim.sim.memory import Block
from pulp_sim.sim.reporter import Stopped

MASTER = 0
NO_PARENT = -1
_HEAD_START = 10**9  # cycles: with timing on, this is what keeps cores in a given order


class Wait(StrEnum):
    """The values are the names in a timeline."""

    BARRIER = "barrier"
    MUTEX = "critical section"
    DMA_MUTEX = "DMA mutex"
    DMA_COUNTER = "DMA counter"
    EVENT = "event"
    JOIN = "join"
    IDLE = "idle"


_IN_A_DEADLOCK = {
    Wait.BARRIER: "waiting at the barrier",
    Wait.MUTEX: "waiting at the critical section",
    Wait.DMA_MUTEX: "in a DMA call, which takes the mutex of the critical section",
    Wait.DMA_COUNTER: "waiting for one of the DMA's 16 counters, which are all taken",
    Wait.EVENT: "waiting for an event",
}


class Blocked(Exception):
    """The core has been put to sleep, and its request is to be served again when it wakes."""


class Cores:
    def __init__(self, emulator: Emulator, *, reverse: bool | None) -> None:
        self._machine, self._reporter = emulator.machine, emulator.reporter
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

    def deadlock(self, notes: Sequence[str]) -> Stopped:
        """The finding that says which cores wait where."""
        stuck = [core for core, reason in sorted(self.waits.items()) if reason in _IN_A_DEADLOCK]
        # The controller and the master wait for events whenever they have nothing to do.
        stuck = [core for core in stuck if self.waits[core] is not Wait.EVENT] or stuck
        sites = {core: self._reporter.site(core) for core in stuck}
        groups: dict[str, list[int]] = {}
        for core, site in sites.items():
            where = f", {site.frames[0]}" if site.frames else ""
            groups.setdefault(_IN_A_DEADLOCK[self.waits[core]] + where, []).append(core)
        lines = [f"{named(cores)}: {what}" for what, cores in groups.items()]
        causes = sorted(sites, key=lambda core: self.waits[core] is Wait.BARRIER)  # the others keep it shut
        site = next(
            (sites[core] for core in causes if sites[core].frames), self._reporter.site([*stuck, MASTER][0])
        )
        return Stopped(Finding(Kind.DEADLOCK, "the cores wait for each other", site, notes=(*lines, *notes)))


def named(cores: Sequence[int]) -> str:
    names = ["fc" if core == CONTROLLER else str(core) for core in cores]
    return f"core{'s' * (len(cores) > 1)} {', '.join(names)}"
