"""A fixed list of cases, and how it is run so that each fault is reported once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pulp_sim.cases.backlog import Backlog
from pulp_sim.cases.boundaries import variants
from pulp_sim.cases.loop import Comparer, Listener, run_cases
from pulp_sim.cases.plain import shared_out
from pulp_sim.cases.probe import Prober, explained
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.cases.shrinking import depends_on_values, with_simplest_values
from pulp_sim.findings.causes import cause_of, causes_of, distinct_causes
from pulp_sim.findings.finding import Finding
from pulp_sim.findings.result import Result
from pulp_sim.findings.summary import Summary
from pulp_sim.model.case import Case, Params
from pulp_sim.support.errors import DoesNotFit

_CALLED_AGAIN = 12  # cases of each step that leave state behind


@dataclass
class Plan:
    cases: Sequence[Case]
    must_fit: bool = True
    shapes: Sequence[Params] | None = None  # for a kernel that is called again; None if it is not
    shrinks_values: bool = False
    notes: list[str] = field(default_factory=list)


def carry_out(
    runner: CaseRunner,
    planned: Plan,
    listener: Listener = lambda case, result: None,
    comparer: Comparer | None = None,
) -> Summary:
    """Build what the cases need, run them, and report each fault once."""
    cases, shapes, summary = planned.cases, planned.shapes, Summary()
    cases = shared_out(runner.kernel.op, cases) if runner.plain else cases
    called_again, backlog = Counter[str](), Backlog(runner)

    def next_shapes(case: Case, _: object) -> Sequence[Params] | None:
        called_again[case.step] += 1
        if shapes is None or called_again[case.step] > (_CALLED_AGAIN if shapes else 1):
            return None
        return [*shapes[shapes.index(case.params) + 1 :], *shapes] if shapes else []

    def compare(case: Case, result: Result) -> None:
        if comparer:
            comparer.see(case, result.findings)

    def tell(case: Case, result: Result) -> None:
        listener(case, result)
        backlog.add(result.footprints)
        compare(case, result)

    try:
        runner.link_for(cases)
        slots = ([case] for case in cases)
        summary = run_cases(runner, slots, must_fit=planned.must_fit, listener=tell, next_shapes=next_shapes)
        if not summary.interrupted:
            summary.merge(backlog.run(compare))
        summary.notes += planned.notes
        summary.findings = distinct_causes(summary.findings)
        for number, finding in enumerate(
            summary.findings if planned.shrinks_values and not summary.interrupted else ()
        ):
            summary.findings[number] = _shrunk(runner, finding)
        if runner.plain and not summary.interrupted:
            summary.findings = distinct_causes(explained(runner, each) for each in summary.findings)
    except DoesNotFit as error:
        can_tile = {"impl": "tiled"} in variants(runner.kernel) and cases[0].params["impl"] != "tiled"
        raise DoesNotFit(f"{error}{', or use impl=tiled' * can_tile}") from None
    except KeyboardInterrupt:
        summary.interrupted = True
    finally:
        runner.close()
    return comparer.judged(summary) if comparer else summary


def _shrunk(runner: CaseRunner, finding: Finding) -> Finding:
    assert finding.case
    shows = Prober(runner).shows(
        lambda other: cause_of(finding) in causes_of(other), from_source=finding.from_source
    )
    if not depends_on_values(runner.kernel.op, finding.case, shows):
        return finding
    return replace(
        with_simplest_values(runner.kernel.op, finding, shows), count=finding.count, symptoms=finding.symptoms
    )
