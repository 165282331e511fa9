"""Runs a plain build for a bounded number of instructions, and keeps only what is the source's fault."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from pulp_sim.build import host
from pulp_sim.build.sources import Build
from pulp_sim.findings.coverage import Trail
from pulp_sim.findings.facts import BadAccess, Conflict, Facts, OverlappingCopy, StackOverflow
from pulp_sim.findings.finding import Finding
from pulp_sim.findings.kinds import Kind
from pulp_sim.findings.plain_runs import Gap, Obstacle, PlainRuns
from pulp_sim.findings.result import Interrupted, Result
from pulp_sim.model.arguments import Call, Settings
from pulp_sim.model.engine import UNICORN_FIRST, Engine
from pulp_sim.model.flash import Flash
from pulp_sim.model.hardware import Use
from pulp_sim.model.target import LARGEST_L2, MAIN_SYMBOL, Target
from pulp_sim.model.variation import ORDINARY, Variation
from pulp_sim.sim.observers.conditions import Conditions
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.sim.run.driver import Driver, Entry, entry_of, failure_pattern
from pulp_sim.sim.run.emulator import Emulator
from pulp_sim.sim.run.invocation import Invocation
from pulp_sim.sim.run.reruns import Execute, execute_and_confirm
from pulp_sim.sim.run.run import Run, run_main
from pulp_sim.sim.run.series import Series
from pulp_sim.source_checks.build import PlainBuild
from pulp_sim.source_checks.coverage.line_table import line_table_of
from pulp_sim.support import clock
from pulp_sim.support.errors import Error

INSTRUCTIONS = 30_000_000
_RUNS_WORTH = 2  # the runs that confirm a suspicion stop when all have taken so many times the budget
_ROOM_FOR_CODE = 1 << 20

UNDEFINED = Kind.OUT_OF_BOUNDS, Kind.UNINITIALISED, Kind.RACE, Kind.USE_AFTER_FREE, Kind.BAD_FREE
_OF_THE_SOURCE = *UNDEFINED, Kind.DMA_HAZARD, Kind.INPUT_MODIFIED


class PlainRun(NamedTuple):
    result: Result | None  # None if it could not be built or run
    faults: list[Finding]
    extent: PlainRuns
    trail: Trail | None = None


class PlainRunner:
    def __init__(
        self,
        users: Build,
        target: Target,
        engine: Engine,
        budget: int = INSTRUCTIONS,
        *,
        coverage: bool = False,
        flash: Flash = (),
    ) -> None:
        self.build, self._budget = PlainBuild(users, target.cores, has_coverage=coverage), budget
        if not engine.demands_unicorn:  # which is slow when every instruction is watched
            engine = engine._replace(on_unicorn=min(engine.on_unicorn, UNICORN_FIRST.on_unicorn))
        roomy = replace(target, l2=min(target.l2 + _ROOM_FOR_CODE, LARGEST_L2))
        self.driver = Driver(roomy, Observing(checks=True, coverage=coverage), engine, flash)

    def close(self) -> None:
        self.driver.close()

    def app(self, fail_on: str | None) -> PlainRun:
        conditions = Conditions(self._budget, fail_on=failure_pattern(fail_on))
        return self._run((MAIN_SYMBOL,), lambda emulator: functools.partial(run_main, emulator), conditions)

    def calls(
        self,
        calls: Sequence[Call],
        settings: Settings,
        variation: Variation = ORDINARY,
        *,
        quick: bool = False,
        confirms: bool = True,
    ) -> PlainRun:
        """Of one function, one after another. Unless it `confirms`, it drops what one run only suspects."""
        return self._run(
            entry_of(calls[0], settings.values()),
            lambda emulator: Series(
                [Invocation(emulator, call, settings, variation=variation) for call in calls]
            ),
            Conditions(self._budget, quick=quick),
            _RUNS_WORTH * confirms,
        )

    def _run(
        self,
        entry: Entry,
        load: Callable[[Emulator], Execute],
        conditions: Conditions,
        runs_worth: int = _RUNS_WORTH,
    ) -> PlainRun:
        with clock.stopped():
            program = self.build.program(entry)
        gaps = tuple(self.build.gaps)
        if program is None:
            return PlainRun(None, [], PlainRuns(gaps=gaps))
        try:
            runs = _BoundedRuns(load(self.driver.emulator(program)), runs_worth * self._budget)
            result = runs.confirmed(conditions)
        except Error as error:
            return PlainRun(None, [], PlainRuns(gaps=(*gaps, Gap(Obstacle.NOT_RUN, error=str(error)))))
        except Interrupted:  # its result is not the user's
            raise KeyboardInterrupt from None
        gaps += tuple(Gap(Obstacle.OUT_OF_STACK, file) for file in runs.out_of_stack_in)
        trail = line_table_of(program).trail_of(result) if self.driver.observing.coverage else None
        return PlainRun(
            result, _faults(result), PlainRuns(1, int(not result.finished), runs.spent, gaps), trail
        )


class _SpentError(Exception):
    pass


class _BoundedRuns:
    """A run, and as many of those that confirm its suspicions as the allowance covers."""

    def __init__(self, execute: Execute, allowance: int) -> None:
        self._execute, self._allowance, self.spent = execute, allowance, 0
        self._first: Result | None = None
        self._cost, self._knows_flags = 0, True
        self.out_of_stack_in: list[str] = []  # the files where the first run was lost

    def confirmed(self, conditions: Conditions) -> Result:
        try:
            return execute_and_confirm(self._once, conditions)
        except _SpentError:
            assert self._first
            if not (self._knows_flags and self._allowance):
                self._first.findings = [f for f in self._first.findings if not isinstance(f.facts, Conflict)]
            return self._first

    def _once(self, conditions: Conditions) -> tuple[Run, Result]:
        # Runs that are all cut short have no outcomes to compare.
        if self._first and (
            self.spent + self._cost > self._allowance or (self._first.hung and self._knows_flags)
        ):
            raise _SpentError
        run, result = self._execute(conditions)
        self.spent += run.spent
        lost = list(filter(_is_lost, result.findings))
        # The first store of a frame that is lost lands anywhere.
        result.findings = [
            each
            for each in result.findings
            if each.kind is not Kind.STACK_OVERFLOW and (not lost or needs_hints(each.facts))
        ]
        if not (self._first and self._knows_flags):
            self.out_of_stack_in = [each.site.line.file for each in lost]
            checkers = run.emulator.checkers
            self._knows_flags = bool(self._first) or not (checkers and checkers.has_new_flags)
            self._first, self._cost = result, run.spent
        return run, result


def _is_lost(finding: Finding) -> bool:
    """A frame that outgrows its stack goes on in the room below. One that leaves that too ends the run."""
    facts = finding.facts
    return isinstance(facts, StackOverflow) and facts.needed > facts.size + host.load().STACK_SLACK


def needs_hints(facts: Facts) -> bool:
    """Whether no other build could have shown it."""
    block = facts.at.object if isinstance(facts, BadAccess) else None
    return isinstance(facts, OverlappingCopy) or bool(block and block.use in (Use.LOCAL, Use.PART))


def _faults(result: Result) -> list[Finding]:
    """Up to the first write outside an object. What follows it depends on how this build is laid out."""
    faults = []
    for finding in sorted(result.findings, key=lambda each: each.order):
        is_fault = finding.kind in _OF_THE_SOURCE or needs_hints(finding.facts)
        if is_fault and not finding.is_outcome:
            faults.append(finding)
            if finding.facts.corrupts:
                break
    return faults
