"""The one loop from cases to results, which check, fuzz, bench, sweep and replay all use."""

import time
from collections.abc import Callable, Iterable

from pulp_sim.model.case import Case
from pulp_sim.model.finding import Kind
from pulp_sim.model.result import Result
from pulp_sim.model.summary import Summary
from pulp_sim.support.errors import DoesNotFit, Unsupported
from pulp_sim.testing.runner import CaseRunner

Listener = Callable[[Case, Result], None]


def run_cases(
    runner: CaseRunner,
    slots: Iterable[Iterable[Case]],
    *,
    must_fit: bool = False,
    listener: Listener = lambda case, result: None,
) -> Summary:
    """Run one case for each slot: the first of its candidates that the kernel supports and that fits.

    With `must_fit`, a case that is too large raises DoesNotFit. Ctrl-C ends the loop early, and the summary
    then says that it was interrupted.
    """
    summary, hung, started = Summary(), set[str](), time.perf_counter()
    try:
        for candidates in slots:
            too_large = None
            for case in candidates:
                if case.step in hung:  # each further hang would cost its whole budget
                    break
                try:
                    result = runner.run(case)
                except Unsupported as reason:
                    summary.add_unsupported(case, str(reason))
                except DoesNotFit:
                    if must_fit:
                        raise
                    too_large = case
                else:
                    listener(case, result)
                    summary.add(case, result)
                    hung.update(case.step for finding in result.findings if finding.kind is Kind.HANG)
                    break
            else:
                if too_large:
                    summary.add_unsupported(too_large, "the tensors do not fit; see --l1 and --l2")
    except KeyboardInterrupt:
        summary.interrupted = True
    summary.seconds = time.perf_counter() - started
    return summary
