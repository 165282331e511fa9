"""What the calls that show a fault have in common, in the words that --exclude takes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from pulp_sim.findings.finding import Finding
from pulp_sim.model.case import Case
from pulp_sim.model.variation import BOUNDARY, Setting, Variation, alignment_of
from pulp_sim.ops.call_conditions import ANY_TENSOR, in_l2, misaligned
from pulp_sim.ops.conditions import condition_on
from pulp_sim.ops.op import Op
from pulp_sim.ops.pins import tensor_names

Need = list[tuple[str, Callable[[Case], bool]]]  # ways to put one condition, from the narrowest on
_MOST_LISTED = 8


class Switch(NamedTuple):
    """A field that the smallest case needs to have another value than its first."""

    values: Sequence[Setting]
    failing: Sequence[Setting]


def as_placed(finding: Finding) -> Case:
    """Its case, with the offsets that the tensors really had."""
    assert finding.case
    return replace(finding.case, variation=finding.case.variation._replace(offsets=finding.offsets))


class CallPattern:
    """Each way in which the smallest case differs from the usual call, since it passed without that."""

    def __init__(self, op: Op, smallest: Case, usual: Variation, switches: Mapping[str, Switch]) -> None:
        fields = {name: switch.values[0] for name, switch in switches.items()}
        self._needs: list[Need] = [
            [(text, condition_on(op, text, fields).holds) for text in texts]
            for texts in _needs_of(op, smallest, usual, switches)
        ]

    def __bool__(self) -> bool:
        return bool(self._needs)

    def allows(self, case: Case) -> bool:
        return all(need[-1][1](case) for need in self._needs)

    def true_of(self, cases: Sequence[Case]) -> list[str]:
        texts = (next((text for text, holds in need if all(map(holds, cases))), None) for need in self._needs)
        return list(dict.fromkeys(filter(None, texts)))


def _needs_of(op: Op, case: Case, usual: Variation, switches: Mapping[str, Switch]) -> Iterator[list[str]]:
    variation, tensors = case.variation, tensor_names(op)

    def named(tensor: str) -> list[str]:
        """A binding may have buffers of its own, which a condition cannot name."""
        return [*[tensor] * (tensor in tensors), ANY_TENSOR]

    for name, offset in variation.offsets or ():
        boundaries = [
            size for shift in range(BOUNDARY.bit_length()) if (size := 1 << shift) > alignment_of(offset)
        ]
        yield [misaligned(tensor, size) for tensor in named(name) for size in boundaries]
    yield from (list(map(in_l2, named(name))) for name in variation.in_l2 if name not in usual.in_l2)
    if cores := variation.usual_cores:
        narrow = ["cores = 1"] * (case.cores == 1) + [f"cores > {cores}"] * (case.cores > cores)
        yield [*narrow, f"cores != {cores}"]
    if variation.shared:
        yield ["inplace = 1"]
    for name, (values, failing) in switches.items():
        narrow = [f"{name} = {','.join(map(str, failing))}"] * (len(failing) <= _MOST_LISTED)
        yield [*narrow, f"{name} != {values[0]}"]
    if case.earlier:
        yield ["calls > 1"]
