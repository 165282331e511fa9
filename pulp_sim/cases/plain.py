"""Runs cases on the plain build too, and chooses those that are worth its cost."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from pulp_sim.cases.judge import Judge
from pulp_sim.findings.facts import WrongValue
from pulp_sim.findings.result import Result
from pulp_sim.model.case import Case
from pulp_sim.ops.op import Op
from pulp_sim.source_checks.merging import merge
from pulp_sim.source_checks.runner import INSTRUCTIONS, PlainRun

# Costs are in instructions of a plain run. They are estimated from the shape alone, so that an edit to the
# kernel does not change which cases are chosen.
_COST_OF_A_CASE, _COST_OF_WORK = 15_000, 100
_FOR_EACH_STEP = 20_000_000  # of a list of cases
_FOR_EACH_DRAW, _LEAST_SHARE = 600, 0.0005  # of a search
_EARLY_DRAWS, _EARLY_WEIGHT = 24, 60
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples spread evenly over any pattern of steps


def can_run_plain(case: Case) -> bool:
    """Another number of cores would need another build, and a repeated call shows no other source."""
    return not (case.variation.usual_cores or case.repetition)


def add_plain_run(result: Result, plain: PlainRun, case: Case, judge: Judge) -> None:
    """The judge is that of the last call."""
    its = plain.result if result.findings else None
    is_right = bool(its and its.finished and its.ok and not judge.verdict(its.outputs).wrong)
    effect = next((each.facts for each in result.findings if isinstance(each.facts, WrongValue)), None)
    faults = merge(result, plain, is_right=is_right)
    result.findings = [*result.findings, *(replace(each, case=case, effect=effect) for each in faults)]


def _cost(op: Op, case: Case) -> int:
    return min(_COST_OF_A_CASE + _COST_OF_WORK * op.work(case.params), INSTRUCTIONS)


def shared_out(op: Op, cases: Sequence[Case]) -> list[Case]:
    """The same cases, of which only the smallest of each step run plain. A new shape goes before new data."""
    repeats, spent, ranks, chosen = Counter[object](), Counter[str](), [], set()
    for case in cases:
        repeats[case.step, case.params] += 1
        ranks.append(_cost(op, case) * repeats[case.step, case.params])
    for number in sorted(range(len(cases)), key=ranks.__getitem__):
        step, cost = cases[number].step, _cost(op, cases[number])
        if not spent[step] or spent[step] + cost <= _FOR_EACH_STEP:
            spent[step] += cost
            chosen.add(number)
    return [case if n in chosen else replace(case, binary_only=True) for n, case in enumerate(cases)]


def drawn_share(op: Op, case: Case, number: int) -> Case:
    """The case with this number in a search. It is likelier to run plain if it is small, or early."""
    chance = (_FOR_EACH_DRAW / _cost(op, case) + _LEAST_SHARE) * (
        _EARLY_WEIGHT if number < _EARLY_DRAWS else 1
    )
    return case if (number + 1) * _GOLDEN_RATIO % 1 < chance else replace(case, binary_only=True)
