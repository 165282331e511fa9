"""Checks several operators: the built-in ones at once, with a process for each processor."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence

from pulp_sim.build.tools import processors
from pulp_sim.cases.loop import Comparer
from pulp_sim.cases.plan import Plan, carry_out
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.findings.summary import Summary

Plans = Sequence[tuple[CaseRunner, Plan]]

_plans: list[tuple[CaseRunner, Plan]] = []  # the workers are forked, so they inherit these


def carry_out_all(
    plans: Plans, comparer_of: Callable[[CaseRunner], Comparer | None], advance: Callable[[int], None]
) -> Generator[Summary, None, None]:
    """A summary for each plan, in order. `advance` is told how many more cases have run."""
    comparers = [comparer_of(runner) for runner, _ in plans]
    if len(plans) > 1 and not any(comparers) and all(runner.kernel.is_built_in for runner, _ in plans):
        return _in_parallel(plans, advance)
    # A user's kernel stays in this process, so that Ctrl-C keeps what its cases have found so far.
    return (
        carry_out(*each, lambda *_: advance(1), comparer)
        for each, comparer in zip(plans, comparers, strict=True)
    )


def _in_parallel(plans: Plans, advance: Callable[[int], None]) -> Generator[Summary, None, None]:
    """The seconds of the summaries add up to those of the busiest worker."""
    from pulp_sim.support.workers import Workers

    _plans[:], busy = plans, defaultdict[int, float](float)
    with contextlib.closing(Workers(min(processors(), len(plans)), None)) as workers:
        try:
            for worker, summary in workers.map(_carry_out, ((number,) for number in range(len(plans)))):
                before = max(busy.values(), default=0)
                busy[worker] += summary.seconds
                summary.seconds = max(busy.values()) - before
                advance(summary.cases)
                yield summary
        except KeyboardInterrupt:
            yield Summary(interrupted=True)


def _carry_out(number: int) -> tuple[int, Summary]:
    return os.getpid(), carry_out(*_plans[number])
