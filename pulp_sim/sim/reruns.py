"""Runs a program again, to confirm or dismiss what one run can only suspect."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pulp_sim.model.finding import Kind, fold
from pulp_sim.model.result import Interrupted, Result
from pulp_sim.sim.observers.checkers import Checkers, Fill, Suspicion
from pulp_sim.sim.scheduler import Conditions, Run

# Zero, the one value that a forgotten stride needs, and large numbers of either sign as floats or integers.
FILLS = 0, 1, 0xA5A5_A5A5, 0x7F7F_7F7F
_RIVALS_TRIED = 3
_LINES_TRIED_ALONE = 12
_BUDGET_AFTER_A_HANG = 20_000_000

Execute = Callable[[Conditions], tuple[Run, Result]]


def execute_and_confirm(execute: Execute, conditions: Conditions) -> Result:
    run, result = execute(conditions)
    try:
        if checkers := run.emulator.checkers:
            _confirm(execute, conditions, checkers, run, result)
    except KeyboardInterrupt:
        raise Interrupted(result) from None
    return result


def _confirm(execute: Execute, conditions: Conditions, checkers: Checkers, run: Run, result: Result) -> None:
    # What follows a write outside an object is its symptom, and not worth another run.
    corrupted = min((finding.order for finding in result.findings if finding.corrupts), default=math.inf)
    suspicions = [each for each in checkers.suspicions() if each.if_it_matters.order < corrupted]
    baseline = _outcome(run, result)
    budget = _BUDGET_AFTER_A_HANG if result.hung else 2 * run.spent + 100_000
    again = Conditions(min(budget, conditions.budget), is_rerun=True)
    if not result.hung and any(
        f.kind in (Kind.RACE, Kind.DMA_HAZARD) and f.order < corrupted for f in result.findings
    ):
        _drop_hoisted_loads(execute, replace(again, keep_caches=conditions.keep_caches), checkers, result)

    guilty = [suspicion for suspicion in suspicions if suspicion.used]
    one_buffer = conditions.quick and len({each.if_it_matters.buffer for each in guilty}) == 1
    # Unwritten memory is a NaN, so a NaN in an output needs no second run.
    if guilty and not (one_buffer and any(np.isnan(array).any() for array in result.outputs.values())):
        outcome: Any = functools.cache(lambda fill: _outcome(*execute(replace(again, fill=fill))))
        guilty = _that_matter(suspicions, baseline, outcome)
    # Causes come before what they led to.
    result.findings = fold([*(suspicion.if_it_matters for suspicion in guilty), *result.findings])
    result.harmless_undefined_reads = [s.if_it_matters for s in suspicions if s not in guilty]
    harmless = [s.if_harmless for s in suspicions if s.if_harmless and s not in guilty]
    result.warnings = fold([*result.warnings, *harmless])

    # A lock orders what comes before it on one core with what comes after it on the next, but only by luck.
    for reverse in True, False:
        if run.chip.mutex.has_ordered and result.ok:
            _, reordered = execute(replace(again, reverse=reverse))
            _drop_hoisted_loads(execute, replace(again, reverse=reverse), checkers, reordered)
            result.findings = [f for f in reordered.findings if f.kind in (Kind.RACE, Kind.DEADLOCK)]


def _drop_hoisted_loads(execute: Execute, again: Conditions, checkers: Checkers, result: Result) -> None:
    """The optimiser may load what a core never asked for, as long as the value is thrown away."""
    if any(f.kind in (Kind.RACE, Kind.DMA_HAZARD) for f in result.findings) and (
        loads := checkers.racing_loads()
    ):
        execute(replace(again, watches=[watch for watches in loads.values() for watch in watches]))
        dropped = checkers.dropped_loads()
        harmless = [key for key, watches in loads.items() if all(pc in dropped for pc, _ in watches)]
        result.findings = [finding for finding in result.findings if finding.signature not in harmless]


class Outcome(NamedTuple):
    observable: object  # what a user could see of a run
    path: int = 0  # a digest of the instructions that ran


def _outcome(run: Run, result: Result) -> Outcome:
    kinds = {finding.kind for finding in result.findings}
    if Kind.HANG in kinds:
        return Outcome(Kind.HANG)
    # A test that fails with every fill takes the same path each time, so also compare the branch operands.
    compared = run.emulator.checkers and Kind.APP_FAILED in kinds and run.emulator.checkers.state.compared
    outputs = [array.tobytes() for each in (*result.earlier, result) for array in each.outputs.values()]
    printed = [each.stdout for each in (*result.earlier, result)]
    observable = outputs, repr(result.value), printed, result.finished, kinds, compared
    return Outcome(observable, run.emulator.machine.state.path)


def _that_matter(
    suspicions: Sequence[Suspicion], baseline: Outcome, outcome: Callable[[Fill], Outcome]
) -> list[Suspicion]:
    """A variable or a field matters if it changes the path. An element of an array has to change the results,
    because a kernel may compute on the spare lanes of a tile and throw them away."""
    guilty = _that_change(suspicions, baseline.observable, lambda fill: outcome(fill).observable)
    variables = [s for s in suspicions if s.used and not s.is_element]
    if guilty or not variables:
        return guilty
    places = tuple(suspicion.place for suspicion in variables)

    def only_variables(fill: Fill) -> Outcome:
        chosen = tuple(place for place in places if (place in fill.places) != fill.all_but)
        return outcome(
            fill
            if all(s in variables for s in suspicions if s.used)
            else Fill(fill.value, chosen, all_but=False)
        )

    return _that_change(variables, baseline, only_variables)


def _that_change(
    suspicions: Sequence[Suspicion], baseline: object, outcome: Callable[[Fill], object]
) -> list[Suspicion]:
    rivals = list(dict.fromkeys(s.rival for s in suspicions if s.used and s.rival not in FILLS))
    for value in (*FILLS, *rivals[:_RIVALS_TRIED]):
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
        places = tuple(suspicion.place for suspicion in group)
        return (
            outcome(Fill(value, places, all_but=False)) != baseline or outcome(Fill(value, places)) != changed
        )

    guilty = list(filter(matters, groups[:_LINES_TRIED_ALONE])) if len(groups) > 1 else groups
    guilty = guilty or [next(filter(matters, groups[_LINES_TRIED_ALONE:]), groups[0])]
    return [suspicion for group in guilty for suspicion in group]
