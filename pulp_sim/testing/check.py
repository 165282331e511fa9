"""Checks a kernel on one shape, or on its operator's presets and boundary shapes."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pulp_sim.findings.causes import cause_of, causes_of, distinct_causes
from pulp_sim.findings.finding import Finding
from pulp_sim.findings.result import Result
from pulp_sim.findings.summary import Summary
from pulp_sim.model.case import DATA_KINDS, OWN_DATA, Case, Params, Value
from pulp_sim.model.data import TRAINING_DATA
from pulp_sim.model.elements import HALVES
from pulp_sim.model.numerics import Array
from pulp_sim.support.errors import DoesNotFit, Error
from pulp_sim.support.validate import LARGEST, whole_number
from pulp_sim.testing.boundaries import boundary_shapes, variants, within_ranges
from pulp_sim.testing.loop import Comparer, Listener, run_cases
from pulp_sim.testing.offers import offers_of
from pulp_sim.testing.probe import Prober
from pulp_sim.testing.runner import CaseRunner
from pulp_sim.testing.values import depends_on_values, with_simplest_values
from pulp_sim.testing.vectors import own_cases

ONE_SHAPE = "only this one shape was run; --boundaries runs the boundary shapes with these values pinned"
_GOLDEN_RATIO = 1.618034  # its multiples pick half of a list, and fall in step with no pattern in it
_CALLED_AGAIN = 12  # cases of each step that leave state behind


@dataclass
class Plan:
    cases: Sequence[Case]
    must_fit: bool = True
    shapes: Sequence[Params] | None = None  # for a kernel that is called again; None if it is not
    shrinks_values: bool = False
    notes: list[str] = field(default_factory=list)


def plan(
    runner: CaseRunner,
    given: Mapping[str, Any],
    step: str | None,
    seed: int,
    kinds: Sequence[str] | None = None,
    inputs: Mapping[str, Array] | None = None,
    *,
    boundaries: bool = False,
) -> Plan:
    kernel, op, cores = runner.kernel, runner.kernel.op, runner.target.cores
    seed, steps = whole_number("seed", seed, -LARGEST), kernel.steps(step)
    for name, value in given.items():
        op.param(name).parse(value)
    is_one_shape, given = bool(given) and not boundaries, {**kernel.fixed, **given}
    offers = offers_of(runner, steps, given)

    def case(params: Params, step: str, kind: str, more: int = 0) -> Case:
        return Case(op.name, params, step, kind, seed + more, cores, entry=kernel.label)

    if inputs is not None or is_one_shape:
        params = op.parse(within_ranges(kernel, {name: values[0] for name, values in offers.items()}) | given)
    if inputs is not None:
        if boundaries or kinds:
            raise Error("your own inputs cannot be combined with boundary shapes or another kind of data")
        cases, notes = (
            own_cases(op, [case(params, each, OWN_DATA) for each in steps], inputs) if steps else ([], [])
        )
        return Plan(cases, shapes=[], shrinks_values=True, notes=notes)
    if is_one_shape:
        cases = [
            case(params, each, kind, more)
            for each in steps
            for kind in kinds or DATA_KINDS
            for more in range(op.exact_rounds(params, each) if kind == "exact" else 1)
        ]
        return Plan(cases, shapes=[], shrinks_values=True, notes=[ONE_SHAPE])
    # A 16-bit type has code of its own, so it gets all the shapes again.
    types = offers.get("dtype", ())
    halves: list[dict[str, Value]] = [{"dtype": each} for each in types if each in HALVES]
    offers = {**offers, "dtype": [each for each in types if each not in HALVES]} if halves else offers
    shapes: list[Params] = []
    runs: list[tuple[Params, str, int]] = []
    wide: list[dict[str, Value]] = [{}] if len(halves) < len(types) or not types else []
    for pinned in wide + halves:
        some = boundary_shapes(
            kernel, cores, given | pinned, {n: v for n, v in offers.items() if n not in pinned}
        )
        shapes += some
        runs += [(params, kind, 0) for params in some for kind in kinds] if kinds else _spread_data(some)
    cases = [case(params, each, kind, more) for each in steps for params, kind, more in runs]
    return Plan(cases, must_fit=False, shapes=shapes, shrinks_values=True)


def _spread_data(shapes: Sequence[Params]) -> list[tuple[Params, str, int]]:
    """Shapes, each with a kind of data and what to add to the seed.

    Exact data finds nearly every fault of a shape, so each shape gets that. The first shape also gets every
    form of every other kind, and half of the shapes get one of those kinds in turn.
    """
    runs = [(shapes[0], "real", 0)]
    runs += [
        (shapes[0], name, more) for name, kind in TRAINING_DATA.items() for more in range(kind.variations)
    ]
    turns = itertools.cycle([other for kind in TRAINING_DATA for other in ("real", kind)][:-1])
    runs += [
        (params, next(turns), number)
        for number, params in enumerate(shapes)
        if number * _GOLDEN_RATIO % 1 > 0.5
    ]
    return [*((params, "exact", 0) for params in shapes), *runs]


def carry_out(
    runner: CaseRunner,
    planned: Plan,
    listener: Listener = lambda case, result: None,
    comparer: Comparer | None = None,
) -> Summary:
    """Build what the cases need, run them, and report each fault once."""
    cases, shapes, summary = planned.cases, planned.shapes, Summary()
    called_again: Counter[str] = Counter()

    def next_shapes(case: Case, _: object) -> Sequence[Params] | None:
        called_again[case.step] += 1
        if shapes is None or called_again[case.step] > (_CALLED_AGAIN if shapes else 1):
            return None
        return [*shapes[shapes.index(case.params) + 1 :], *shapes] if shapes else []

    def tell(case: Case, result: Result) -> None:
        listener(case, result)
        if comparer:
            comparer.see(case, result.findings)

    try:
        runner.link_for(cases)
        slots = ([case] for case in cases)
        summary = run_cases(runner, slots, must_fit=planned.must_fit, listener=tell, next_shapes=next_shapes)
        summary.notes += planned.notes
        summary.findings = distinct_causes(summary.findings)
        for number, finding in enumerate(
            summary.findings if planned.shrinks_values and not summary.interrupted else ()
        ):
            summary.findings[number] = _shrunk(runner, finding)
    except DoesNotFit as error:
        can_tile = {"impl": "tiled"} in variants(runner.kernel) and cases[0].params["impl"] != "tiled"
        raise DoesNotFit(f"{error}{', or use impl=tiled' * can_tile}") from None
    except KeyboardInterrupt:
        summary.interrupted = True
    finally:
        runner.driver.close()
    return comparer.judged(summary) if comparer else summary


def _shrunk(runner: CaseRunner, finding: Finding) -> Finding:
    assert finding.case
    shows = Prober(runner).shows(lambda other: cause_of(finding) in causes_of(other))
    if not depends_on_values(finding.case, shows):
        return finding
    return replace(
        with_simplest_values(runner.kernel.op, finding, shows), count=finding.count, symptoms=finding.symptoms
    )
