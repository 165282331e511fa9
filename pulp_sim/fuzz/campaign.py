"""The shape fuzzer: draw cases, run them, and shrink and describe each distinct fault."""

import contextlib
import itertools
import math
import numbers
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pulp_sim.cases.loop import Comparer
from pulp_sim.cases.offers import constants_of, offers_of
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.cases.variations import Variations
from pulp_sim.findings.summary import Summary
from pulp_sim.fuzz.analysis import Analysis
from pulp_sim.fuzz.batch import Batch, Parcel, run_batch, run_parcel
from pulp_sim.fuzz.calls import BATCH, Calls
from pulp_sim.fuzz.declined import Declined
from pulp_sim.fuzz.evidence import Evidence
from pulp_sim.fuzz.large import reach_note
from pulp_sim.fuzz.space import Space
from pulp_sim.ops.pins import Pins
from pulp_sim.support import clock
from pulp_sim.support.errors import BuildError, DoesNotFit, Error, Unsupported
from pulp_sim.support.validate import LARGEST, whole_number
from pulp_sim.support.workers import Workers, WorkersLost

DEFAULT_CASES = 1000
_SCOUTS = 100  # case numbers drawn to learn which entry points are needed

Advance = Callable[[float, str], None]


@dataclass(frozen=True)
class Limits:
    cases: int | None = None  # for each operator
    seconds: float | None = None  # for all
    jobs: int = 1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        cases = None if self.cases is None else whole_number("cases", self.cases)
        vars(self).update(cases=cases, jobs=whole_number("jobs", self.jobs, 1, 256))
        seconds: Any = self.seconds
        if seconds is not None and not (isinstance(seconds, numbers.Real) and 0 < float(seconds) < math.inf):
            raise Error(f"cannot fuzz for {seconds!r:.40} seconds")


def space_of(
    runner: CaseRunner,
    given: Mapping[str, Any],
    step: str | None,
    seed: int,
    kinds: Sequence[str] | None = None,
) -> Space:
    steps, cores = runner.kernel.steps(step), runner.target.cores
    given, pins = Pins.split(runner.kernel.op, given)
    Space(runner.kernel, given, steps, cores, seed)  # refuses a wrong range before anything is compiled
    offers = offers_of(runner, steps, given)
    offers = {**offers, **constants_of(runner, steps, offers, given)}
    space = Space(runner.kernel, given, steps, cores, seed, kinds, offers)
    space.calls = Calls(runner, Variations(runner, pins), seed)
    return space


class Campaign:
    def __init__(
        self,
        runners: Sequence[CaseRunner],
        given: Mapping[str, Any],
        step: str | None,
        seed: int,
        limits: Limits,
        kinds: Sequence[str] | None = None,
        comparer_of: Callable[[CaseRunner], Comparer | None] = lambda runner: None,
    ) -> None:
        seed = whole_number("seed", seed, -LARGEST)
        self._runners, self._limits, self._comparer_of = runners, limits, comparer_of
        self._spaces = [space_of(runner, given, step, seed, kinds) for runner in runners]

    def run(self, advance: Advance = lambda amount, label: None) -> Summary:
        """Ctrl-C ends it early, with what was found."""
        total, limits = Summary(), self._limits
        workers = Workers(limits.jobs, limits.scheduler) if limits.jobs > 1 or limits.scheduler else None
        searches: list[Search] = []
        try:
            cases = limits.cases or (None if limits.seconds else DEFAULT_CASES)
            for runner, space in zip(self._runners, self._spaces, strict=True):
                searches.append(Search(runner, space, self._comparer_of(runner)))
                searches[-1].build_for_other_cores(cases)
            runnable = [search for search in searches if search.space.steps]
            for search in runnable:
                seconds = (limits.seconds or math.inf) / len(runnable)
                search.run(cases, seconds, workers, lambda part, label: advance(part / len(runnable), label))
        except WorkersLost as error:
            total.interrupted, total.error = True, str(error)
        except KeyboardInterrupt:
            total.interrupted = True
        finally:
            if workers:
                workers.close()
        for search in searches:
            total.merge(search.conclusion(is_interrupted=total.interrupted))
        return total


class Search:
    """The campaign on one operator."""

    def __init__(self, runner: CaseRunner, space: Space, comparer: Comparer | None = None) -> None:
        self._runner, self.space, self._summary = runner, space, Summary()
        self._evidence, self._comparer = Evidence(), comparer
        scouts = [next(space.cases(number)) for number in range(_SCOUTS)]
        missing = runner.link_for(scouts)
        for case in {case.step: case for case in scouts if case.step in missing}.values():
            self._summary.add_unsupported(case, missing[case.step])
        space.steps = [step for step in space.steps if step not in missing]
        self._scouts = [case for case in scouts if case.step not in missing]
        if space.calls:
            space.calls.survey(runner, self._scouts)
        if runnable := next(iter(self._scouts), None):
            with contextlib.suppress(
                Unsupported, DoesNotFit
            ):  # loads our host libraries, which workers are sent
                runner.load(runnable)

    def build_for_other_cores(self, cases: int | None) -> None:
        """Now, so that neither a stopwatch nor a worker meets a compiler."""
        if not (calls := self.space.calls):
            return
        for count in calls.core_counts_in(cases):
            varied = [calls.on_cores(case, count) for case in self._scouts]
            try:
                missing = self._runner.link_for(varied)
            except BuildError:
                missing = dict.fromkeys(self.space.steps, f"the sources do not link for {count} cores")
            for case in {case.step: case for case in varied if case.step in missing}.values():
                self._summary.add_unsupported(case, missing[case.step])
                calls.drop_cores(count)
            if self._comparer:
                self._comparer.link_for(varied)

    def _batches(self, cases: int | None, deadline: float, workers: Workers | None) -> Iterator[Batch]:
        """The first runs here, since what it shows of the kernel decides what the others draw."""

        def every_task() -> Iterator[tuple[range, float]]:
            for start in range(0, cases, BATCH) if cases else itertools.count(0, BATCH):
                if (left := deadline - time.monotonic()) <= 0 and start:
                    return
                yield range(start, min(start + BATCH, cases or start + BATCH)), left

        tasks = every_task()
        yield (first := run_batch(self._runner, self.space, *next(tasks)))
        if first.refused:
            accepted = [each.case for each in first.outcomes]
            self.space.declined = Declined(self.space.op, first.refused, accepted)
            if self.space.calls:  # it may have supported none of the scouts
                self.space.calls.survey(self._runner, accepted)
        if workers is None:
            yield from (run_batch(self._runner, self.space, *task) for task in tasks)
        else:
            parcel = Parcel.of(self._runner, self.space)
            yield from workers.map(run_parcel, ((*parcel, *task) for task in tasks))

    def run(self, cases: int | None, seconds: float, workers: Workers | None, advance: Advance) -> None:
        started, stopwatch, done = time.monotonic(), clock.now(), 0.0
        try:
            for number, batch in enumerate(self._batches(cases, started + seconds, workers), 1):
                self._take(batch)
                summary = self._summary
                now = min(
                    1.0, max(number * BATCH / (cases or math.inf), (time.monotonic() - started) / seconds)
                )
                advance(
                    now - done,
                    f"{self.space.op.name}: {summary.cases:,} cases, {self._evidence.distinct} found",
                )
                done = now
                if not summary.cases:  # the kernel supports nothing in these ranges
                    break
        finally:
            self._summary.seconds = clock.now() - stopwatch
            self._runner.close()

    def _take(self, batch: Batch) -> None:
        self._summary.merge(batch.summary)
        for outcome in batch.outcomes:
            self._evidence.add(outcome)
            if self._comparer:
                self._comparer.see(*outcome)
        if batch.summary.interrupted:
            raise KeyboardInterrupt

    def conclusion(
        self, runs: float = math.inf, deadline: float = math.inf, *, is_interrupted: bool = False
    ) -> Summary:
        """Shrinking a fault ends after so many `runs`, or at the `deadline`."""
        summary, started = self._summary, clock.now()
        summary.interrupted |= is_interrupted
        with contextlib.closing(self._runner):
            summary.findings = Analysis(self._runner, self.space, self._evidence, runs, deadline).findings()
            summary = self._comparer.judged(summary) if self._comparer else summary
        if calls := self.space.calls:
            summary.zero_fields = calls.without_drawn(summary.zero_fields)
        summary.notes += reach_note(self.space, self._runner.target.l1, self._evidence.large)
        summary.seconds += clock.now() - started
        return summary
