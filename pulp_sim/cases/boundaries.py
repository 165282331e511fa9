"""The shapes that `check` runs when it is given none."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pulp_sim.cases.offers import Offers
from pulp_sim.kernels.kernel import Kernel
from pulp_sim.model.case import Params
from pulp_sim.ops.op import Op
from pulp_sim.ops.ranges import nearest_allowed
from pulp_sim.ops.registry import assignments
from pulp_sim.support.errors import Error, Mistake

REGISTER_TILE = 4  # kernels commonly work on this many rows or columns at once

Values = dict[str, Any]


def variants(kernel: Kernel) -> list[dict[str, str]]:
    every = (assignments(variant.split()) for variant in kernel.op.variants)
    return [variant for variant in every if all(map(kernel.knows, variant))]


def boundary_shapes(kernel: Kernel, cores: int, pinned: Mapping[str, Any], offers: Offers) -> list[Params]:
    """The operator's presets come first. Shapes that do not go with the `pinned` values are left out."""
    op, shapes = kernel.op, []
    usual = {name: values[0] for name, values in offers.items()}
    for values in *_candidates(kernel, cores), *_optional(kernel, offers), *[{}] * bool(pinned):
        try:
            shapes.append(
                op.parse(vars(op.fitted(within_ranges(kernel, usual | values) | dict(pinned))) | dict(pinned))
            )
        except Mistake:
            raise
        except Error:  # a boundary size may not go with the rest
            continue
    return list(dict.fromkeys(shapes)) or [op.parse(within_ranges(kernel, usual) | dict(pinned))]


def within_ranges(kernel: Kernel, values: Values) -> Values:
    params = map(kernel.op.param, kernel.ranges)
    return values | {
        p.name: nearest_allowed(p, values.get(p.name, p.default), kernel.ranges[p.name]) for p in params
    }


def _presets(op: Op) -> list[Values]:
    return [assignments(preset.split()) for preset in op.presets] or [{}]


def _ways(kernel: Kernel) -> list[Values]:
    layouts = [{"layout": c} for p in kernel.op.params if p.name == "layout" for c in p.choices] or [{}]
    return [variant | layout for variant in variants(kernel) for layout in layouts]


def _optional(kernel: Kernel, offers: Offers) -> Iterator[Values]:
    """Each preset with each further value that is on offer, by each way in turn."""
    turns = itertools.cycle(_ways(kernel))
    for name, values in offers.items():
        for value in filter(kernel.op.param(name).optional.__contains__, values):
            yield from (preset | next(turns) | {name: value} for preset in _presets(kernel.op))


def _candidates(kernel: Kernel, cores: int) -> Iterator[Values]:
    op, presets, ways = kernel.op, _presets(kernel.op), _ways(kernel)
    yield from (preset | way for preset in presets for way in ways)
    # One size at a time goes just below, to and just above a boundary, by each way in turn.
    turns = itertools.cycle(ways)
    for param in filter(lambda param: param.is_size, op.params):
        edges = (REGISTER_TILE, cores, 2 * cores) if param.per_core or not op.presets else (REGISTER_TILE,)
        for size in sorted({1, *(max(1, edge + offset) for edge in edges for offset in (-1, 0, 1))}):
            yield presets[0] | {param.name: size} | next(turns)
    # What falls to another way above must still reach a kernel that has only the plainest.
    yield from (presets[0] | {p.name: 2 * cores + 1} for p in op.params if p.per_core)
    yield from (presets[0] | assignments(typical.split()) for typical in op.typical)
    for row in all_pairs(_factors(op, cores, {name for way in ways for name in way})):
        yield presets[0] | _joined(op, row)


def _factors(op: Op, cores: int, left_out: set[str]) -> list[list[Values]]:
    """The conditions that are combined: the operator's own groups, its other sizes, and its switches."""
    factors: list[list[Values]] = [[assignments(each.split()) for each in group] for group in op.boundaries]
    left_out = left_out.union(*(group[0] for group in factors))
    for param in op.params:
        sizes = 1, REGISTER_TILE, (cores if param.per_core else REGISTER_TILE) + 1
        if (
            param.name not in left_out
            and not param.is_optional
            and (levels := param.usual_choices or sizes * param.is_size)
        ):
            factors.append([{param.name: level} for level in levels])
    return factors


def all_pairs(factors: Sequence[Sequence[Any]]) -> Iterator[list[Any]]:
    """Few rows of one level for each factor, in which every two levels of two factors meet."""
    levels = [[(factor, level) for level in range(len(each))] for factor, each in enumerate(factors)]
    missing = dict.fromkeys(
        pair for two in itertools.combinations(levels, 2) for pair in itertools.product(*two)
    )
    turn = 0
    while missing:
        row, turn = list(next(iter(missing))), turn + 1
        for options in levels:
            if all(factor != options[0][0] for factor, _ in row):
                rotated = options[turn % len(options) :] + options[: turn % len(options)]
                row.append(
                    max(
                        rotated, key=lambda new: sum((min(new, old), max(new, old)) in missing for old in row)
                    )
                )
        for pair in itertools.combinations(sorted(row), 2):
            missing.pop(pair, None)
        yield [factors[factor][level] for factor, level in sorted(row)]


def _joined(op: Op, row: Sequence[Values]) -> Values:
    """A condition may name the parts of a parameter, such as kh and kw."""
    parts = {name: value for level in row for name, value in level.items()}
    return {
        p.name: [parts[n] for n in p.part_names] if p.width > 1 else parts[p.name]
        for p in op.params
        if p.part_names[0] in parts
    }
