"""A program loaded into a machine, with the observers that watch it. It serves any number of runs."""

from collections.abc import Sequence

from pulp_sim.elf.program import Program
from pulp_sim.model.engine import NATIVE, Engine
from pulp_sim.model.target import PERF_EVENTS_CSR, Target
from pulp_sim.sim.checked_memory import CheckedMemory
from pulp_sim.sim.devices.allocator_code import AllocatorCode
from pulp_sim.sim.engines import Engines
from pulp_sim.sim.machine import Machine
from pulp_sim.sim.observers.checkers import Checkers, Fill, Watch
from pulp_sim.sim.observers.floats import FloatProbe
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.sim.observers.timing import Timing
from pulp_sim.sim.observers.trace import Tracer
from pulp_sim.sim.pmsis.services import WAITS
from pulp_sim.sim.reporter import Reporter
from pulp_sim.sim.translation.setting import Setting
from pulp_sim.sim.work import Work

_QUANTUM = 1 << 20  # instructions in a core's turn: a few milliseconds, so that Ctrl-C acts at once


def _reads_counters(machine: Machine) -> bool:
    if not machine.program.image.sdk:
        return "pi_perf_read" in machine.program.image.addresses
    csrs = machine.decoded["imm2"][machine.decoded["operation"] == machine.lib.OP_SYSTEM]
    return PERF_EVENTS_CSR in csrs


class Emulator:
    def __init__(self, program: Program, target: Target, observing: Observing, engine: Engine) -> None:
        self.program, self.target = program, target
        self.machine = machine = Machine(program, target)
        for service, wait in WAITS.items():
            machine.state.waits[service] = wait
        self.allocator = AllocatorCode(machine) if program.image.sdk else None
        timed = observing.timing or _reads_counters(machine)
        self.checkers = Checkers(machine) if observing.checks else None
        self.timing = Timing(machine, target, by_cause=observing.causes) if timed else None
        self.float_probe = FloatProbe(machine) if observing.floats else None
        self.tracer = Tracer(machine, observing) if observing.trace or observing.watch else None
        self.debugger, self.keeps_scratch = observing.debugger, observing.scratch
        self.quantum = min([_QUANTUM, *(each.quantum for each in (self.timing, self.tracer) if each)])
        self.reporter, self.work = Reporter(machine, self.checkers), Work()
        self.memory = CheckedMemory(machine.memory, self.checkers, self.reporter, self.work)
        is_stepwise = self.float_probe or self.tracer or self.debugger
        self.engines = Engines(
            machine, NATIVE if self.debugger else engine, None if is_stepwise else self._setting()
        )

    def _setting(self) -> Setting:
        state, lib, l2 = self.machine.state, self.machine.lib, self.machine.memory.l2
        windows = [(window.address, window.size, window.offset) for window in state.windows[0:2]]
        return Setting(
            (*windows, (l2.data_start, l2.end - l2.data_start, self.machine.memory.offset(l2.data_start))),
            lib.TRAIT_RUNTIME,
            tuple(self.allocator.breakpoints) if self.allocator else (),
            self.program.has_devices,
            state.keep_float_flags,
            self.checkers.position if self.checkers else -1,
            self.timing.position if self.timing else -1,
            self.target.cache_line if self.timing else 0,
            self.checkers.state.observer.interest & ~lib.TRAIT_ACCESS if self.checkers else 0,
        )

    def close(self) -> None:
        for part in (self.engines, self.checkers, self.timing):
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
