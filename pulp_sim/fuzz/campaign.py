"""The shape fuzzer: draw cases, run them, and shrink and describe each distinct fault."""

import contextlib
import itertools
import math
import numbers
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pulp_sim.fuzz.batch import Batch, Parcel, run_batch, run_parcel
from pulp_sim.fuzz.pattern import Pattern, find_pattern
from pulp_sim.fuzz.shrink import Shrinker
from pulp_sim.fuzz.space import Space
from pulp_sim.fuzz.workers import Workers, WorkersLost
from pulp_sim.model.case import Params
from pulp_sim.model.finding import Finding, Kind
from pulp_sim.model.summary import Summary
from pulp_sim.model.target import Target
from pulp_sim.ops.op import Op
from pulp_sim.sim.cluster import target_with
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.support.errors import DoesNotFit, Error, Unsupported
from pulp_sim.support.validate import LARGEST, whole_number
from pulp_sim.testing.kernel import Kernel, given_parameters
from pulp_sim.testing.runner import CaseRunner

DEFAULT_CASES = 1000
_BATCH = 48
_SHAPES_KEPT = 1500  # of each fault, and of each step: enough for a pattern
_FAULTS_SHRUNK = 25  # of one operator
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


def fuzz_kernel(
    kernel: Kernel | Op | str,
    /,
    *,
    cases: int | None = None,
    seconds: float | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    step: str | None = None,
    cores: int | None = None,
    target: Target | None = None,
    seed: int = 0,
    checks: bool = True,
    params: Mapping[str, Any] | None = None,
    **named: Any,
) -> Summary:
    """Search an operator's shapes. A parameter may be fixed, or given as a range."""
    kernel = kernel if isinstance(kernel, Kernel) else Kernel(kernel)
    runner = CaseRunner(kernel, target_with(target, cores), Observing(checks))
    limits = Limits(cases, seconds, jobs, scheduler)
    return Campaign([runner], given_parameters(params, named), step, seed, limits).run().unless_cut_short()


class Campaign:
    def __init__(
        self,
        runners: Sequence[CaseRunner],
        given: Mapping[str, Any],
        step: str | None,
        seed: int,
        limits: Limits,
    ) -> None:
        seed = whole_number("seed", seed, -LARGEST)
        self._runners, self._limits = runners, limits
        self._spaces = [
            Space(runner.kernel, given, runner.kernel.steps(step), runner.target.cores, seed)
            for runner in runners
        ]

    def runner_of(self, finding: Finding) -> CaseRunner:
        return next(
            runner for runner in self._runners if finding.case and runner.kernel.op.name == finding.case.op
        )

    def run(self, advance: Advance = lambda amount, label: None) -> Summary:
        """Ctrl-C ends it early, with what was found."""
        total, limits = Summary(), self._limits
        workers = Workers(limits.jobs, limits.scheduler) if limits.jobs > 1 or limits.scheduler else None
        searches: list[Search] = []
        try:
            for runner, space in zip(self._runners, self._spaces, strict=True):
                searches.append(Search(runner, space))
            runnable = [search for search in searches if search.space.steps]
            cases = limits.cases or (None if limits.seconds else DEFAULT_CASES)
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
            total.merge(search.conclusion())
        return total


class Search:
    """The campaign on one operator."""

    def __init__(self, runner: CaseRunner, space: Space) -> None:
        self._runner, self.space, self._summary = runner, space, Summary()
        self._shrinkers: dict[object, Shrinker] = {}
        self._failing: defaultdict[object, list[Params]] = defaultdict(list)
        self._drawn: defaultdict[str, list[tuple[Params, list[object]]]] = defaultdict(list)  # by step
        scouts = [next(space.cases(number)) for number in range(_SCOUTS)]
        missing = runner.link_for(scouts)
        for case in {case.step: case for case in scouts if case.step in missing}.values():
            self._summary.add_unsupported(case, missing[case.step])
        space.steps = [step for step in space.steps if step not in missing]
        if runnable := next((case for case in scouts if case.step not in missing), None):
            with contextlib.suppress(Unsupported, DoesNotFit):  # loads our hooks, which workers are sent
                runner.load(runnable)

    def _batches(self, cases: int | None, deadline: float, workers: Workers | None) -> Iterator[Batch]:
        def tasks() -> Iterator[tuple[range, float]]:
            for start in range(0, cases, _BATCH) if cases else itertools.count(0, _BATCH):
                if (left := deadline - time.monotonic()) <= 0 and start:
                    return
                yield range(start, min(start + _BATCH, cases or start + _BATCH)), left

        if workers is None:
            return (run_batch(self._runner, self.space, *task) for task in tasks())
        parcel = Parcel.of(self._runner, self.space)
        return workers.map(run_parcel, ((*parcel, *task) for task in tasks()))

    def run(self, cases: int | None, seconds: float, workers: Workers | None, advance: Advance) -> None:
        started, done = time.monotonic(), 0.0
        try:
            for number, batch in enumerate(self._batches(cases, started + seconds, workers), 1):
                self._take(batch)
                summary = self._summary
                now = min(
                    1.0, max(number * _BATCH / (cases or math.inf), (time.monotonic() - started) / seconds)
                )
                advance(
                    now - done,
                    f"{self.space.op.name}: {summary.cases:,} cases, {len(summary.findings)} found",
                )
                done = now
                if not summary.cases:  # the kernel supports nothing in these ranges
                    break
        finally:
            self._summary.seconds = time.monotonic() - started
            self._runner.driver.close()

    def _take(self, batch: Batch) -> None:
        self._summary.merge(batch.summary)
        for case, signatures in batch.outcomes:
            if len(self._drawn[case.step]) < _SHAPES_KEPT:
                self._drawn[case.step].append((case.params, signatures))
            for shapes in map(self._failing.__getitem__, signatures):
                if len(shapes) < _SHAPES_KEPT:
                    shapes.append(case.params)
        if batch.summary.interrupted:
            raise KeyboardInterrupt
        for finding in batch.summary.findings:
            if finding.signature not in self._shrinkers and len(self._shrinkers) < _FAULTS_SHRUNK:
                self._shrinkers[finding.signature] = shrinker = Shrinker(self._runner, self.space, finding)
                shrinker.run()

    def conclusion(self) -> Summary:
        findings = self._summary.findings
        symptoms = [
            f for f in findings if f.kind is Kind.WRONG_VALUE and any(self._explains(c, f) for c in findings)
        ]
        return replace(self._summary, findings=[self._described(f) for f in findings if f not in symptoms])

    def _spared(self, finding: Finding) -> list[Params]:
        assert finding.case
        return [params for params, found in self._drawn[finding.case.step] if finding.signature not in found]

    def _pattern(self, finding: Finding, others: Sequence[Params] = ()) -> Pattern | None:
        # Shrinking finds the edge of the failing shapes, but its many near twins are no further evidence.
        shrinker = self._shrinkers.get(finding.signature)
        edge = shrinker.failing if shrinker else []
        return find_pattern(
            self.space.op,
            self._failing[finding.signature],
            self._spared(finding),
            self.space.cores,
            edge,
            others,
        )

    def _explains(self, cause: Finding, wrong: Finding) -> bool:
        """An overrun that stays inside its tensor shows only as a wrong value, on shapes of the same kind."""
        if not (cause.effect and cause.case and wrong.case and cause.case.step == wrong.case.step):
            return False
        pattern = self._pattern(cause, self._failing[wrong.signature])
        return bool(pattern and pattern.also_covers)

    def _described(self, finding: Finding) -> Finding:
        shrinker, pattern = self._shrinkers.get(finding.signature), self._pattern(finding)
        always = not self._spared(finding) and len(self._failing[finding.signature]) >= 10
        text = pattern.text if pattern else "on every shape tried" if always else None
        return replace(shrinker.best if shrinker else finding, count=finding.count, pattern=text)
