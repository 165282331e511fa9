"""The unit of work: a run of case numbers, on whichever process gets it."""

import itertools
import pickle
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pulp_sim.build import host
from pulp_sim.fuzz.space import Space
from pulp_sim.model.case import Case
from pulp_sim.model.finding import causes
from pulp_sim.model.result import Result
from pulp_sim.model.summary import Summary
from pulp_sim.support import cache
from pulp_sim.testing.loop import run_cases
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
    batch, deadline = Batch(), time.monotonic() + seconds

    def slots() -> Iterator[Iterable[Case]]:
        for number in numbers:
            yield itertools.islice(space.cases(number), _CANDIDATES)
            if time.monotonic() > deadline:
                return

    def keep(case: Case, result: Result) -> None:
        result.findings = causes(result.findings)
        batch.outcomes.append((case, [finding.signature for finding in result.findings]))

    batch.summary = run_cases(runner, slots(), listener=keep)
    return batch
