"""Chooses the cases of `check`: one shape, or the operator's presets and boundary shapes."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from pulp_sim.cases.boundaries import boundary_shapes, within_ranges
from pulp_sim.cases.offers import offers_of
from pulp_sim.cases.plan import Plan
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.cases.variations import Variations
from pulp_sim.cases.vectors import own_cases
from pulp_sim.model.case import DATA_KINDS, OWN_DATA, Case, Params, Value
from pulp_sim.model.elements import HALVES
from pulp_sim.model.values import Array
from pulp_sim.numerics.data import TRAINING_DATA
from pulp_sim.ops.pins import Pins
from pulp_sim.support.errors import Error
from pulp_sim.support.validate import LARGEST, whole_number

ONE_SHAPE = "only this one shape was run; --boundaries runs the boundary shapes with these values pinned"
_GOLDEN_RATIO = 1.618034  # its multiples pick half of a list, and fall in step with no pattern in it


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
    given, pins = Pins.split(runner.kernel.op, given)
    planned, variations = (
        _plain(runner, given, step, seed, kinds, inputs, boundaries),
        Variations(runner, pins),
    )
    if variations.asks_for_more:
        variations.survey(runner, planned.cases)
        planned.cases = [case.varied(each) for case in planned.cases for each in variations.named(case)]
    if not variations.pins.allows_further_calls:
        planned.shapes = None
    return planned


def _plain(
    runner: CaseRunner,
    given: Mapping[str, Any],
    step: str | None,
    seed: int,
    kinds: Sequence[str] | None,
    inputs: Mapping[str, Array] | None,
    boundaries: bool,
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
