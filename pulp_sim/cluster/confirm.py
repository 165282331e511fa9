"""Running again, to settle what one run cannot."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pulp_sim.checkers import Fill, Suspicion
from pulp_sim.cluster.result import Result
from pulp_sim.cluster.run import Conditions, Run
from pulp_sim.finding import Kind, fold

# Zero, the one value that a forgotten stride needs, and large numbers of either sign as floats or integers.
FILLS = 0, 1, 0xA5A5_A5A5, 0x7F7F_7F7F
_LINES_TRIED_ALONE = 12
_BUDGET_AFTER_A_HANG = 20_000_000

Execute = Callable[[Conditions], tuple[Run, Result]]


def execute_and_confirm(execute: Execute, conditions: Conditions) -> Result:
    run, result = execute(conditions)
    if (checkers := run.board.checkers) is None:
        return result
    suspicions, baseline = checkers.suspicions(), _outcome(run, result)
    hung = any(finding.kind is Kind.HANG for finding in result.findings)
    budget = _BUDGET_AFTER_A_HANG if hung else 2 * run.spent + 100_000
    again = Conditions(min(budget, conditions.budget), is_rerun=True)

    if any(suspicion.used for suspicion in suspicions):
        guilty = _that_matter(
            suspicions, baseline, lambda fill: _outcome(*execute(replace(again, fill=fill)))
        )
    else:
        guilty = []
    # Causes come before what they led to.
    result.findings = fold([*(suspicion.if_it_matters for suspicion in guilty), *result.findings])
    result.harmless_undefined_reads = [s.if_it_matters for s in suspicions if s not in guilty]
    harmless = [s.if_harmless for s in suspicions if s.if_harmless and s not in guilty]
    result.warnings = fold([*result.warnings, *harmless])

    # A lock orders what comes before it on one core with what comes after it on the next, but only by luck.
    if run.team.used_lock and result.ok:
        _, other_order = execute(replace(again, reverse=True))
        result.findings = [f for f in other_order.findings if f.kind in (Kind.RACE, Kind.DEADLOCK)]
    return result


def _outcome(run: Run, result: Result) -> object:
    if any(finding.kind is Kind.HANG for finding in result.findings):
        return Kind.HANG
    outputs = [array.tobytes() for array in result.outputs.values()]
    return outputs, repr(result.value), result.stdout, result.finished, run.board.machine.state.path


def _that_matter(
    suspicions: Sequence[Suspicion], baseline: object, outcome: Callable[[Fill], object]
) -> list[Suspicion]:
    for value in FILLS:
        if (changed := outcome(Fill(value))) != baseline:
            break
    else:
        return []
    by_line: dict[object, list[Suspicion]] = {}
    for suspicion in suspicions:
        if suspicion.used:
            by_line.setdefault(suspicion.if_it_matters.site.place, []).append(suspicion)
    groups = list(by_line.values())

    def matters(group: list[Suspicion]) -> bool:
        places = [suspicion.place for suspicion in group]
        return (
            outcome(Fill(value, places, all_but=False)) != baseline or outcome(Fill(value, places)) != changed
        )

    guilty = list(filter(matters, groups[:_LINES_TRIED_ALONE])) if len(groups) > 1 else groups
    guilty = guilty or [next(filter(matters, groups[_LINES_TRIED_ALONE:]), groups[0])]
    return [suspicion for group in guilty for suspicion in group]
