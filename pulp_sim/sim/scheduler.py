"""One run: cores take turns, and their requests for services are served."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from pulp_sim.model.finding import WARNINGS, Finding, Kind, fold
from pulp_sim.model.result import Interrupted, Result
from pulp_sim.model.target import CONTROLLER
from pulp_sim.sim.emulator import Emulator
from pulp_sim.sim.faults import describe_fault, move_to_head_of_loop
from pulp_sim.sim.observers.checkers import Fill, Watch
from pulp_sim.sim.pmsis.arena import Arena
from pulp_sim.sim.pmsis.console import Console
from pulp_sim.sim.pmsis.counters import Counters
from pulp_sim.sim.pmsis.dma import Dma
from pulp_sim.sim.pmsis.heap import Heap
from pulp_sim.sim.pmsis.services import Handlers, Service
from pulp_sim.sim.pmsis.team import MASTER, Team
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
        checkers, timing = emulator.checkers, emulator.timing
        self.team = Team(
            emulator.machine, emulator.target, memory, reporter, checkers, timing, reverse=conditions.reverse
        )
        self._console = Console(memory, reporter, work, conditions.stream, conditions.fail_on)
        self._dma = Dma(emulator.machine, memory, reporter, work, self.team, checkers, timing)
        self._handlers: Handlers = {Service.RETURN: self._return, Service.EXIT: self._exit}
        self._heap, arena = (
            Heap(memory, reporter),
            Arena(memory, reporter, work, checkers.marked if checkers else None),
        )
        for provider in self.team, self._console, self._dma, self._heap, arena, Counters(timing):
            self._handlers |= provider.handlers()
        self.exit_status: int | None = None
        self.ends_at_join = False  # the function was started on every core, with no master above it
        self.last_core = MASTER
        self._engines: set[str] = set()
        self.spent = 0  # of the budget, once the run is over

    def _return(self, core: int, arguments: Sequence[int]) -> None:
        if core == CONTROLLER:
            self._exit(core, arguments)
        elif self.team.forked:
            if self.team.leave(core) and self.ends_at_join:
                raise Stopped
        elif not self.team.end_task():
            raise Stopped

    def _exit(self, core: int, arguments: Sequence[int]) -> None:
        self.exit_status, self.last_core = arguments[0] - (arguments[0] >> 31 << 32), core
        raise Stopped

    def _serve(self, core: int, stop: int) -> None:
        machine = self.emulator.machine
        if (handler := self._handlers.get(stop)) is None:
            machine.memory.strayed = self.emulator.checkers is None  # they know how far it went
            raise Stopped(describe_fault(machine, self.emulator.reporter, core, stop))
        arguments = machine.arguments[core]
        if (result := handler(core, arguments)) is not None:
            arguments[0] = result & 0xFFFF_FFFF

    def _loop(self) -> NoReturn:
        emulator, team, awake = self.emulator, self.team, self.team.awake
        machine, timing, tracer, work = emulator.machine, emulator.timing, emulator.tracer, emulator.work
        state, quantum, out_of_time, work.spent = machine.state, emulator.quantum, machine.lib.STOP_QUANTUM, 0
        budget, turn_ends = self._conditions.budget, quantum
        # With timing, a service waits until the replay has caught up with the core that asked for it.
        asked: dict[int, int] = {}
        while awake:
            core = timing.next_core(awake) if timing else awake[0]
            if core in asked:
                self._serve(core, asked.pop(core))
                continue
            if work.spent >= budget:
                raise Stopped(self._hang(core))
            if state.until_review <= 0:
                emulator.engines.review()
            self._engines.add(emulator.engines.current)
            turn = min(quantum, budget - work.spent)
            cores = bytes(awake if team.forked and not (timing or tracer) else [core])
            if passed := machine.run(cores, len(cores), turn):
                team.hold(passed)
                work.request(passed)
            core, stop = cores[passed], state.stop
            work.spent += turn - state.budget
            if tracer:
                tracer.flush(core, silently=self._conditions.is_rerun)
            if turn_ends <= work.spent < budget:  # also for a core that only ever stops for services
                awake.append(awake.pop(0))
                turn_ends = work.spent + quantum
            if stop == out_of_time:
                continue
            work.request()
            if timing and stop >= 0:
                asked[core] = stop
            else:
                self._serve(core, stop)
        raise self.team.deadlock()

    def _hang(self, core: int) -> Finding:
        move_to_head_of_loop(self.emulator.machine, core)
        note = "if it only needs longer, raise --max-instructions"
        message = f"still running after {self._conditions.budget:,} instructions"
        return Finding(Kind.HANG, message, self.emulator.reporter.site(core), notes=(note,))

    def go(self) -> Result:
        """Run the cores that have been started, to the end."""
        machine, started = self.emulator.machine, clock.now()
        try:
            self._loop()
        except Stopped as stopped:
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
            self._dma.end_of_run()
        self._console.scan(None, len(self._console.output))
        seen = [*(emulator.checkers.findings() if emulator.checkers else ()), *emulator.reporter.findings()]
        seen = fold([*seen, *filter(None, [fatal, self._console.failure])])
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
