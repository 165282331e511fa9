"""A program loaded into a machine, with the observers that watch it. It serves any number of runs."""

from collections.abc import Sequence

from pulp_sim.elf.program import Program
from pulp_sim.model.target import Target
from pulp_sim.sim.checked_memory import CheckedMemory
from pulp_sim.sim.machine import Machine
from pulp_sim.sim.observers.checkers import Checkers, Fill, Watch
from pulp_sim.sim.observers.floats import FloatProbe
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.sim.observers.timing import Timing
from pulp_sim.sim.observers.trace import Tracer
from pulp_sim.sim.reporter import Reporter
from pulp_sim.sim.work import Work

_QUANTUM = 1 << 20  # instructions in a core's turn: a few milliseconds, so that Ctrl-C acts at once


class Emulator:
    def __init__(self, program: Program, target: Target, observing: Observing) -> None:
        timed = observing.timing or "pi_perf_read" in program.image.addresses
        observed = observing.checks or timed or observing.floats or observing.trace is not None
        self.program, self.target = program, target
        self.machine = machine = Machine(program, target, observed=observed)
        self.checkers = Checkers(machine) if observing.checks else None
        self.timing = Timing(machine, target) if timed else None
        self.float_probe = FloatProbe(machine) if observing.floats else None
        self.tracer = Tracer(machine, *observing.trace) if observing.trace else None
        self.quantum = min([_QUANTUM, *(each.quantum for each in (self.timing, self.tracer) if each)])
        self.reporter, self.work = Reporter(machine, self.checkers), Work()
        self.memory = CheckedMemory(machine.memory, self.checkers, self.reporter, self.work)

    def close(self) -> None:
        for part in (self.machine, self.checkers, self.timing):
            if part:
                part.close()

    def reset(
        self, fill: Fill | None, watches: Sequence[Watch], *, keep_caches: bool, every_read: bool
    ) -> None:
        if self.checkers:
            self.checkers.reset(fill, watches, every_read=every_read)
        if self.timing:
            self.timing.reset(keep_caches=keep_caches)
        if self.float_probe:
            self.float_probe.reset()
        self.machine.reset()
        self.reporter.reset()
