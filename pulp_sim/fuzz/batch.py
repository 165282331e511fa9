"""The unit of work: a run of case numbers, on whichever process gets it."""

import itertools
import pickle
import threading
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from pulp_sim.build import host
from pulp_sim.fuzz.space import Space
from pulp_sim.model.case import Case
from pulp_sim.model.finding import Kind, causes
from pulp_sim.model.summary import Summary
from pulp_sim.support import cache
from pulp_sim.support.errors import DoesNotFit, Unsupported
from pulp_sim.testing.runner import CaseRunner

_CANDIDATES = 40  # shapes tried for one case number, if the kernel supports few

_worker = threading.local()


class Parcel(NamedTuple):
    """All that a worker needs, the linked programs and our own hooks included."""

    key: str
    content: bytes

    @classmethod
    def of(cls, runner: CaseRunner, space: Space) -> "Parcel":
        import cloudpickle

        content = cloudpickle.dumps((runner, space, host.built))
        return cls(cache.key(content), content)


@dataclass
class Batch:
    summary: Summary = field(default_factory=Summary)
    outcomes: list[tuple[Case, list[object]]] = field(default_factory=list)  # with the signatures found


def run_parcel(key: str, content: bytes, numbers: range, seconds: float) -> Batch:
    if getattr(_worker, "key", None) != key:
        _worker.runner, _worker.space, libraries = pickle.loads(content)
        _worker.key = key
        host.built.update(libraries)
    return run_batch(_worker.runner, _worker.space, numbers, seconds)


def run_batch(runner: CaseRunner, space: Space, numbers: range, seconds: float) -> Batch:
    batch, deadline, hung = Batch(), time.monotonic() + seconds, set[str]()
    try:
        for number in numbers:
            _run_one(batch, runner, space, number, hung)
            if time.monotonic() > deadline:
                break
    except KeyboardInterrupt:
        batch.summary.interrupted = True
    return batch


def _run_one(batch: Batch, runner: CaseRunner, space: Space, number: int, hung: set[str]) -> None:
    too_large = None
    for case in itertools.islice(space.cases(number), _CANDIDATES):
        if case.step in hung:  # each further hang would cost its whole budget
            return
        try:
            result = runner.run(case)
        except Unsupported as reason:
            batch.summary.add_unsupported(case, str(reason))
        except DoesNotFit:
            too_large = case
        else:
            result.findings = causes(result.findings)
            batch.summary.add(case, result)
            batch.outcomes.append((case, [finding.signature for finding in result.findings]))
            hung.update(case.step for finding in result.findings if finding.kind is Kind.HANG)
            return
    if too_large:
        batch.summary.add_unsupported(too_large, "the tensors do not fit; see --l1 and --l2")
