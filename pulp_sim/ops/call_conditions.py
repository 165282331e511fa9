"""The terms of a condition that are about how a kernel is called, and not about its shape."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from pulp_sim.model.case import Case
from pulp_sim.model.variation import BOUNDARY, Setting, alignment_of
from pulp_sim.ops.op import Op
from pulp_sim.ops.pins import check_tensor, is_pin, tensor_and_trait

Trait = Callable[[Case], Sequence[Any]]  # a term holds if it does for any of these values

ANY_TENSOR = "a tensor"
_MISALIGNED = re.compile(rf"({ANY_TENSOR}|\w+) is not (\d+)-byte aligned")
_IN_L2 = re.compile(rf"({ANY_TENSOR}|\w+) is in L2")


def misaligned(tensor: str, boundary: int) -> str:
    return f"{tensor} is not {boundary}-byte aligned"


def in_l2(tensor: str) -> str:
    return f"{tensor} is in L2"


def as_terms(text: str) -> str:
    """With those two phrases written as comparisons."""
    text = _MISALIGNED.sub(r"\1_align<\2", _IN_L2.sub(r"\1_memory=l2", text))
    return text.replace(f"{ANY_TENSOR}_", "")


def is_about_alignment(op: Op, name: str) -> bool:
    return is_pin(op, name) and tensor_and_trait(name)[1] == "align"


def trait_named(op: Op, name: str, fields: Mapping[str, Setting]) -> Trait | None:
    """`fields` are those of the argument struct that can be drawn, with their values in the ordinary call."""
    if any(name in (param.name, *param.part_names) for param in op.params):
        return None
    if name == "cores":
        return lambda case: [case.cores]
    if name in fields:
        return lambda case: [dict(case.variation.fields).get(name, fields[name])]
    if not is_pin(op, name):
        return None
    tensor, trait = tensor_and_trait(name)
    check_tensor(op, tensor)

    def meant(names: Collection[str]) -> list[str]:
        return [each for each in names if tensor in ("", each)]

    def alignment(case: Case) -> list[int]:
        offsets = dict(case.variation.offsets or ())
        return [min((alignment_of(offsets[each]) for each in meant(offsets)), default=BOUNDARY)]

    traits: dict[str, Trait] = {
        "align": alignment,
        "memory": lambda case: ["l2" if meant([*case.variation.in_l2, *op.in_l2(case.params)]) else "l1"],
        "calls": lambda case: [1 + len(case.earlier)],
        "inplace": lambda case: [int(bool(case.variation.shared))],
    }
    return traits[trait]
