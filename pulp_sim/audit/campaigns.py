"""Fuzzes every entry point within one budget of time, and reports each cause once."""

import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from pulp_sim.audit.result import Audit, Row
from pulp_sim.audit.survey import Survey
from pulp_sim.build import host
from pulp_sim.fuzz.campaign import Limits, Search, space_of
from pulp_sim.model.case import Params
from pulp_sim.model.faults import is_outcome
from pulp_sim.model.finding import Finding
from pulp_sim.model.summary import Summary
from pulp_sim.support.errors import Error, Mistake
from pulp_sim.support.workers import Workers, WorkersLost
from pulp_sim.testing.runner import CaseRunner

DEFAULT_SECONDS, DEFAULT_CASES = 150, 1000
_LEAST_SECONDS = 0.1  # that an entry point gets even when the budget is spent
_SEARCHING = 0.4  # of an entry point's time; the rest is for shrinking, which few need
_LEAST_FOR_SHRINKING = 4  # times that time


class Task(NamedTuple):
    runner: CaseRunner
    seed: int
    cases: int


def run_task(content: bytes, seconds: float, seconds_left: float) -> Summary:
    task, libraries = pickle.loads(content)
    host.built.update(libraries)
    started = time.monotonic()
    try:
        search = Search(task.runner, space_of(task.runner, {}, None, task.seed))
        if search.space.steps:
            search.run(task.cases, max(seconds * _SEARCHING, _LEAST_SECONDS), None, lambda part, label: None)
        return search.conclusion(started + min(seconds_left, seconds * (1 + _LEAST_FOR_SHRINKING)))
    except Mistake:
        raise
    except Error as error:
        return Summary(notes=[str(error)])


def fuzz_all(
    survey: Survey,
    judge: Callable[[Row, Summary], Summary],
    seed: int,
    limits: Limits,
    advance: Callable[[float, str], None],
) -> Audit:
    """`judge` may change what an entry point's campaign has found. Time that an entry point leaves goes to
    those after it."""
    import cloudpickle

    rows = [row for row in survey.rows if row.runner]
    audit = Audit(Summary(notes=list(survey.notes)), survey.rows, survey.broken_files)
    for row in survey.rows:
        if row.op and not row.runner:  # a kernel that does not build must fail --strict
            audit.summary.tally(f"{row.op} ({row.function})", "build").unsupported += 1
    started, budget = time.monotonic(), limits.seconds or DEFAULT_SECONDS
    workers = Workers(limits.jobs, limits.scheduler) if limits.jobs > 1 or limits.scheduler else None

    def tasks() -> Iterator[tuple[bytes, float, float]]:
        for done, row in enumerate(rows):
            assert row.runner
            task = Task(row.runner, seed, limits.cases or DEFAULT_CASES)
            left = max(0.0, started + budget - time.monotonic())
            yield (
                cloudpickle.dumps((task, host.built)),
                min(left, left * limits.jobs / (len(rows) - done)),
                left,
            )

    for row in rows:
        row.reason = "the audit was interrupted"
    try:
        results = workers.map(run_task, tasks()) if workers else (run_task(*task) for task in tasks())
        for row, summary in zip(rows, results, strict=True):
            _take(audit, row, judge(row, summary))
            advance(1 / len(rows), row.function)
    except WorkersLost as error:
        audit.summary.interrupted, audit.summary.error = True, str(error)
    except KeyboardInterrupt:
        audit.summary.interrupted = True
    finally:
        if workers:
            workers.close()
    audit.summary.seconds = time.monotonic() - started
    return audit


def _take(audit: Audit, row: Row, summary: Summary) -> None:
    assert row.runner
    found, row.cases = summary.findings, summary.cases
    reasons = [reason for reason, _ in summary.reasons.most_common(1)] or summary.notes
    row.reason = None if summary.cases else reasons[0] if reasons else "no case could be run"
    for finding in found:
        if not (known := _earlier(audit.summary.findings, finding)):
            known = replace(
                finding, notes=(*finding.notes, *[f"built with -D{row.variant}"] * bool(row.variant))
            )
            audit.summary.findings.append(known)
        row.causes += [known] * (not any(known is cause for cause in row.causes))
    if (fixed := row.runner.kernel.fixed) and summary.cases and not row.variant:
        audit.summary.notes.append(f"{row.function} was run only with {Params(fixed)}")
    if summary.tolerance and not row.variant:
        rtol, atol = summary.tolerance
        audit.summary.notes.append(
            f"{row.function} approximates, so it was judged with rtol={rtol:g} atol={atol:g}"
        )
    audit.summary.merge(
        replace(summary, findings=[], notes=[], tolerance=None, largest_error=None, zero_fields={})
    )


def _earlier(findings: Sequence[Finding], finding: Finding) -> Finding | None:
    """The same fault, as it was seen through another entry point or in another variant."""

    def marks(each: Finding) -> set[object]:
        assert each.case
        if is_outcome(each):  # it has no line of its own, so its smallest case has to tell
            stored_by = each.site.frames[-1].function if each.site.frames else None
            return {(each.kind, each.case.op, each.case.step, each.case.params, stored_by)}
        return {(each.kind, each.site.place)}

    own = marks(finding)
    return next((other for other in findings if marks(other) & own), None)
