"""The unit of work: a run of case numbers, on whichever process gets it."""

import contextlib
import gc
import itertools
import pickle
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pulp_sim.build import host
from pulp_sim.cases.loop import run_cases
from pulp_sim.cases.plain import drawn_share
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.findings.coverage import Footprint
from pulp_sim.findings.finding import Finding
from pulp_sim.findings.result import Result
from pulp_sim.findings.summary import Summary
from pulp_sim.fuzz.large import LargeCases
from pulp_sim.fuzz.space import Space
from pulp_sim.model.case import Case, Params
from pulp_sim.support import cache
from pulp_sim.support.errors import Excluded, Unsupported

_CANDIDATES = 40  # shapes tried for one case number, if the kernel supports few
_CALLED_AGAIN = 4  # one case in so many, of those that leave state behind
_LONGEST_CALLED_AGAIN = 100_000  # instructions; short calls show the same faults of state
_OTHER_NUMBERS = 1 << 40  # no campaign gets this far

_worker = threading.local()


class Parcel(NamedTuple):
    """All that a worker needs, the linked programs and our host libraries included."""

    key: str
    content: bytes

    @classmethod
    def of(cls, runner: CaseRunner, space: Space) -> "Parcel":
        import cloudpickle

        content = cloudpickle.dumps((runner, space, host.built))
        return cls(cache.key(content), content)


class Outcome(NamedTuple):
    case: Case
    findings: list[Finding]  # its causes, with their symptoms


@dataclass
class Batch:
    numbers: range = range(0)
    summary: Summary = field(default_factory=Summary)
    outcomes: list[Outcome] = field(default_factory=list)
    footprints: list[Footprint] = field(default_factory=list)
    refused: list[tuple[Case, str]] = field(default_factory=list)  # of the first batch, with the reason

    def keep(self, case: Case, result: Result) -> None:
        self.outcomes.append(Outcome(case, result.findings))
        self.footprints += result.footprints


def run_parcel(key: str, content: bytes, numbers: range, seconds: float) -> Batch:
    if getattr(_worker, "key", None) != key:
        _worker.runner, _worker.space, libraries = pickle.loads(content)
        _worker.key = key
        host.built.update(libraries)
    return run_batch(_worker.runner, _worker.space, numbers, seconds)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """A case makes many objects and hardly a cycle, so looking for cycles can wait for the end of a batch."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def run_batch(runner: CaseRunner, space: Space, numbers: range, seconds: float) -> Batch:
    batch, deadline, large = Batch(numbers), time.monotonic() + seconds, LargeCases(runner, space)

    def shared(cases: Iterable[Case], number: int) -> Iterator[Case]:
        return (drawn_share(space.op, case, number) for case in cases) if runner.plain else iter(cases)

    def slots() -> Iterator[Iterable[Case]]:
        drawn = [shared(space.cases(number), number) for number in numbers]
        firsts = [next(each) for each in drawn]
        runner.get_ready(firsts)
        for number, first, rest in zip(numbers, firsts, drawn, strict=True):
            others = itertools.islice(rest, _CANDIDATES - 1)
            filling = large.candidates(number)
            yield shared(filling, number) if filling else itertools.chain([first], others)
            if time.monotonic() > deadline:
                return

    def next_shapes(case: Case, result: Result) -> Iterable[Params] | None:
        is_passed_over = case.seed % _CALLED_AGAIN or result.instructions > _LONGEST_CALLED_AGAIN
        if space.calls and not space.calls.variations.pins.allows_further_calls:
            return None
        # The first batch tries each, for short campaigns.
        if is_passed_over and numbers.start and not result.changed_structs:
            return None
        return (other.params for other in space.cases(_OTHER_NUMBERS + case.seed))

    def run(case: Case) -> tuple[Case, Result]:
        try:
            result = runner.run(case, quick=True)
        except Unsupported as reason:
            if not numbers.start and not isinstance(reason, Excluded):
                batch.refused.append((case, str(reason)))
            raise
        return large.after_timeout(case) if case.fills_memory and result.hung else (case, result)

    with _collector_paused():
        batch.summary = run_cases(runner, slots(), run=run, listener=batch.keep, next_shapes=next_shapes)
        runner.get_ready([])  # or the collector would look through all that was made ready
    batch.summary.findings = []
    return batch


def run_guided(runner: CaseRunner, cases: Iterable[Case]) -> Batch:
    """These are guesses, so one that the kernel does not take is not counted as unsupported."""
    batch = Batch()
    summary = run_cases(
        runner,
        ([each] for each in cases),
        run=lambda case: (case, runner.run(case, quick=True)),
        listener=batch.keep,
    )
    tallies = {key: replace(each, unsupported=0, demanding=0) for key, each in summary.tallies.items()}
    batch.summary = replace(summary, findings=[], tallies=tallies, reasons=Counter(), excluded=0)
    return batch
