"""One run: cores take turns, and their requests for services are served."""

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from pulp_sim.findings.facts import Hang
from pulp_sim.findings.finding import Finding, fold
from pulp_sim.findings.kinds import WARNINGS
from pulp_sim.findings.result import Interrupted, Result
from pulp_sim.model.target import CONTROLLER
from pulp_sim.sim.devices.allocator import AllocatorWatch
from pulp_sim.sim.devices.bus import Bus
from pulp_sim.sim.emulator import Emulator
from pulp_sim.sim.faults import move_to_head_of_loop, stopped_by_fault
from pulp_sim.sim.hardware.chip import Chip
from pulp_sim.sim.hardware.cores import MASTER, Blocked
from pulp_sim.sim.observers.checkers import Fill, Watch
from pulp_sim.sim.pmsis.arena import Arena
from pulp_sim.sim.pmsis.console import Console
from pulp_sim.sim.pmsis.dma import DmaCalls
from pulp_sim.sim.pmsis.heap import Heap
from pulp_sim.sim.pmsis.perf import PerfCalls
from pulp_sim.sim.pmsis.services import Handlers, Service, migrated_handlers
from pulp_sim.sim.pmsis.tasks import Tasks
from pulp_sim.sim.pmsis.team import Team
from pulp_sim.sim.reporter import Stopped
from pulp_sim.support import clock


@dataclass(frozen=True)
class Conditions:
    budget: int
    stream: Callable[[bytes], None] | None = None
    fail_on: re.Pattern[str] | None = None
    is_rerun: bool = False
    fill: Fill | None = None
    watches: Sequence[Watch] = ()
    reverse: bool | None = None  # if given, cores go strictly in order, and the race checker keeps every read
    keep_caches: bool = False
    quick: bool = False  # a read of unwritten memory may be blamed without a second run


class Run:
    def __init__(self, emulator: Emulator, conditions: Conditions, *, fresh: bool = True) -> None:
        """A run that is not `fresh` goes on with the statics, the heap and the findings of the one before."""
        if fresh:
            emulator.reset(
                conditions.fill,
                conditions.watches,
                keep_caches=conditions.keep_caches,
                every_read=conditions.reverse is not None,
            )
        self.emulator, self._conditions = emulator, conditions
        memory, reporter, work = emulator.memory, emulator.reporter, emulator.work
        self.chip = chip = Chip(emulator, reverse=conditions.reverse)
        self.team = Team(emulator, chip)
        self._tasks, self._heap = (
            Tasks(emulator, chip.cores, self.team),
            Heap(memory, reporter, emulator.checkers),
        )
        self._console = Console(memory, reporter, work, conditions.stream, conditions.fail_on)
        self._handlers: Handlers = {
            Service.RETURN: self._return,
            Service.EXIT: lambda core, arguments: self._exit(core, arguments[0]),
        }
        arena = Arena(memory, reporter, work, emulator.checkers.marked if emulator.checkers else None)
        for provider in (
            self.team,
            self._tasks,
            self._console,
            DmaCalls(chip, reporter),
            self._heap,
            arena,
            PerfCalls(chip),
        ):
            self._handlers |= provider.handlers()
        self._handlers |= migrated_handlers(emulator.program.image.old_services, self._handlers)
        self.bus = Bus(emulator, chip, self._console, self._exit) if emulator.program.has_devices else None
        self.allocator = AllocatorWatch(emulator, self._heap) if emulator.allocator else None
        if self.allocator:  # a binary of the SDK knows none of our services
            lib = emulator.machine.lib
            self._handlers = {lib.STOP_BREAKPOINT: self.allocator.stop, lib.STOP_FETCH: self._return_from_sdk}
        if self.bus:
            self._handlers |= self.bus.handlers()
        if emulator.tracer:
            emulator.tracer.is_silent = conditions.is_rerun
        self._debugger = None if conditions.is_rerun else emulator.debugger
        self._asked: dict[int, int] = {}  # by core, a request that has yet to be served
        self.exit_status: int | None = None
        self.ends_at_join = False  # the function was started on every core, with no master above it
        self.last_core = MASTER
        self._engines: set[str] = set()
        self.spent = 0  # of the budget, once the run is over

    def _return(self, core: int, arguments: Sequence[int]) -> None:
        if core == CONTROLLER:
            self._exit(core, arguments[0])
        elif self.team.forked:
            if self.team.leave(core) and self.ends_at_join:
                raise Stopped
        elif self.team.is_in_task:
            self._tasks.end()
        else:
            raise Stopped

    def _return_from_sdk(self, core: int, arguments: Sequence[int]) -> None:
        machine = self.emulator.machine
        if machine.cores[core].pc != machine.state.return_address:
            raise stopped_by_fault(self.emulator, core, machine.lib.STOP_FETCH)
        self._return(core, arguments)

    def _exit(self, core: int, status: int) -> None:
        self.exit_status, self.last_core = status - (status >> 31 << 32), core
        raise Stopped

    def _serve(self, core: int, stop: int) -> None:
        if (handler := self._handlers.get(stop)) is None:
            raise stopped_by_fault(self.emulator, core, stop)
        arguments = self.emulator.machine.arguments[core]
        try:
            if (result := handler(core, arguments)) is not None:
                arguments[0] = result & 0xFFFF_FFFF
        except Blocked:
            self._asked[core] = stop

    def _loop(self) -> NoReturn:
        emulator, team, awake, bus, asked = (
            self.emulator,
            self.team,
            self.chip.cores.awake,
            self.bus,
            self._asked,
        )
        machine, timing, tracer, work = emulator.machine, emulator.timing, emulator.tracer, emulator.work
        state, quantum, out_of_time, work.spent = machine.state, emulator.quantum, machine.lib.STOP_QUANTUM, 0
        budget, turn_ends = self._conditions.budget, quantum
        run_turns = self._debugger.attach(emulator, awake) if self._debugger else machine.run
        while awake or (bus and bus.wake_by_timer()):
            core = timing.next_core(awake) if timing else awake[0]
            if core in asked:
                self._serve(core, asked.pop(core))
                continue
            if work.spent >= budget:
                move_to_head_of_loop(machine, core)
                raise emulator.reporter.stop(core, Hang(budget))
            if state.until_review <= 0:
                emulator.engines.review()
            if bus and core == CONTROLLER:
                bus.interrupts.deliver()
            self._engines.add(emulator.engines.current)
            turn = min(quantum, budget - work.spent)
            in_a_row = (
                team.forked
                and not (timing or tracer or CONTROLLER in awake)
                and asked.keys().isdisjoint(awake)
            )
            cores = bytes(awake if in_a_row else [core])
            if passed := run_turns(cores, len(cores), turn):
                team.hold(passed)
                work.request(passed)
            core, stop = cores[passed], state.stop
            work.spent += turn - state.budget
            if tracer:
                tracer.flush(core)
            if turn_ends <= work.spent < budget:  # also for a core that only ever stops for services
                awake.append(awake.pop(0))
                turn_ends = work.spent + quantum
            if stop == out_of_time:
                continue
            work.request()
            if timing and stop in self._handlers:  # it waits until the replay has caught up with this core
                asked[core] = stop
            else:
                self._serve(core, stop)
        raise team.deadlock()

    def go(self) -> Result:
        """Run the cores that have been started, to the end."""
        machine, started = self.emulator.machine, clock.now()
        try:
            self._loop()
        except Stopped as stopped:
            if self._debugger:
                self._debugger.end_of_run(stopped.finding)
            finished = stopped.finding is None and machine.state.stop != machine.lib.STOP_OBSERVER
            return self._result(stopped.finding, finished, clock.now() - started)
        except BaseException as error:
            machine.memory.strayed = True
            if isinstance(error, KeyboardInterrupt):
                raise Interrupted(self._result(None, False, clock.now() - started)) from None
            raise

    def _result(self, fatal: Finding | None, finished: bool, seconds: float) -> Result:
        emulator, self.spent = self.emulator, self.emulator.work.spent
        emulator.memory.settle()
        if finished:
            self.chip.dma.end_of_run()
        if self.bus:
            with contextlib.suppress(Stopped):  # at the limit of the output
                self.bus.flush()
        self._console.scan(None, len(self._console.output))
        seen = [*(emulator.checkers.findings() if emulator.checkers else ()), *emulator.reporter.findings()]
        seen = fold([*seen, *filter(None, [fatal]), *self._console.failures])
        counts = [core.instructions for core in emulator.machine.cores]
        peaks = emulator.checkers.stack_peaks() if emulator.checkers else {}
        return Result(
            findings=[finding for finding in seen if finding.kind not in WARNINGS],
            warnings=[finding for finding in seen if finding.kind in WARNINGS],
            stdout=bytes(self._console.output),
            finished=finished,
            out_of_memory=self._heap.was_full,
            instructions=sum(counts),
            instructions_by_core=counts[: emulator.target.cores],
            stack_peaks={None if core == CONTROLLER else core: peak for core, peak in peaks.items()},
            l1_peak=emulator.memory.l1.peak,
            seconds=seconds,
            engines=self._engines,
            isa=emulator.machine.isa,
            notes=list(emulator.engines.notes),
            cycles=emulator.timing.result(self.last_core) if emulator.timing and finished else None,
            float_evidence=emulator.float_probe.evidence() if emulator.float_probe else None,
        )
