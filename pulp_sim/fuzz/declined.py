"""Learns which shapes a kernel does not support, so that a campaign stops drawing them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from pulp_sim.model.case import Case, Params
from pulp_sim.ops.op import Op

_FEWEST = 5  # refusals for one reason, before anything is concluded from them
_UNITS = 2, 4, 8

Trait = Callable[[Params], bool]


class Declined:
    """For each reason, all that its refused shapes have in common, unless an accepted shape has that too."""

    def __init__(self, op: Op, refused: Sequence[tuple[Case, str]], accepted: Sequence[Case]) -> None:
        self._rules: defaultdict[str, list[list[Trait]]] = defaultdict(list)  # by step
        by_reason: defaultdict[tuple[str, str], list[Params]] = defaultdict(list)
        for case, reason in refused:
            by_reason[case.step, reason].append(case.params)
        for (step, _), shapes in by_reason.items():
            others = [case.params for case in accepted if case.step == step]
            if len(shapes) >= _FEWEST and others:
                common = [trait for trait in _traits(op, shapes[0]) if all(map(trait, shapes))]
                if not any(all(trait(shape) for trait in common) for shape in others):
                    self._rules[step].append(sorted(common, key=lambda trait: sum(map(trait, others))))

    def covers(self, step: str, params: Params) -> bool:
        return any(all(trait(params) for trait in rule) for rule in self._rules[step])


def _traits(op: Op, example: Params) -> Iterator[Trait]:
    yield from op.conditions.values()
    for param in op.params:
        name, default = param.name, param.parse(param.default)
        yield partial(_is, name, example[name])
        yield partial(_differs, name, default)
        if param.is_size:
            yield from (partial(_has_remainder, name, unit) for unit in _UNITS)
        if isinstance(default, tuple):
            yield partial(_differs, name, param.parse(param.low))
            yield partial(_is_uneven, name)
            yield from (partial(_part_differs, name, part, default[part]) for part in range(param.width))


def _is(name: str, value: Any, p: Params) -> bool:
    return bool(p[name] == value)


def _differs(name: str, value: Any, p: Params) -> bool:
    return bool(p[name] != value)


def _part_differs(name: str, part: int, value: int, p: Params) -> bool:
    return bool(p[name][part] != value)


def _has_remainder(name: str, unit: int, p: Params) -> bool:
    return bool(p[name] % unit)


def _is_uneven(name: str, p: Params) -> bool:
    return len(set(p[name])) > 1
