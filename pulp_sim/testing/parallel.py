"""Checks several operators at once, with a process for each processor."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Generator, Sequence

from pulp_sim.build.tools import processors
from pulp_sim.model.summary import Summary
from pulp_sim.support.workers import Workers
from pulp_sim.testing.check import Plan, carry_out
from pulp_sim.testing.runner import CaseRunner

_plans: list[tuple[CaseRunner, Plan]] = []  # the workers are forked, so they inherit these


def carry_out_in_parallel(plans: Sequence[tuple[CaseRunner, Plan]]) -> Generator[Summary, None, None]:
    """A summary for each plan, in order. Their seconds add up to those of the busiest worker."""
    _plans[:], busy = plans, defaultdict[int, float](float)
    with contextlib.closing(Workers(min(processors(), len(plans)), None)) as workers:
        try:
            for worker, summary in workers.map(_carry_out, ((number,) for number in range(len(plans)))):
                before = max(busy.values(), default=0)
                busy[worker] += summary.seconds
                summary.seconds = max(busy.values()) - before
                yield summary
        except KeyboardInterrupt:
            yield Summary(interrupted=True)


def _carry_out(number: int) -> tuple[int, Summary]:
    return os.getpid(), carry_out(*_plans[number])
