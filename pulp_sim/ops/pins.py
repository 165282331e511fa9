"""What a user says about the calls of a kernel, in the form of parameters: x_align=8, memory=l1, calls=1."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pulp_sim.model.variation import BOUNDARY
from pulp_sim.ops.op import Op
from pulp_sim.ops.param import parts_of
from pulp_sim.support.errors import Error, unknown

_VALUES = {
    "align": ["1", "2", "4", "8", str(BOUNDARY)],
    "memory": ["l1", "l2"],
    "calls": ["1"],
    "inplace": ["0", "1"],
}
FOR_ANY_OPERATOR = "align", "memory", "calls"


def tensor_and_trait(name: str) -> tuple[str, str]:
    """The tensor is "" where the name is about all of them."""
    tensor, _, trait = name.rpartition("_")
    return (tensor, trait) if trait in ("align", "memory") else ("", name)


def is_pin(op: Op, name: str) -> bool:
    """A parameter of the operator comes first, such as the `inplace` of sum."""
    return tensor_and_trait(name)[1] in _VALUES and all(param.name != name for param in op.params)


def tensor_names(op: Op) -> list[str]:
    names = list(op.input_names)
    with contextlib.suppress(Error):  # the defaults of a user's operator need not go together
        names += op.tensors(op.parse({}))
    return list(dict.fromkeys(names))


def check_tensor(op: Op, tensor: str) -> None:
    if tensor and tensor not in tensor_names(op):
        raise Error(unknown(f"tensor of {op.name}", tensor, tensor_names(op)))


def allowed_values(name: str, given: Any) -> list[str]:
    trait = tensor_and_trait(name)[1]
    parts = given if isinstance(given, range) else parts_of(given)
    texts = [str(int(part) if isinstance(part, bool) else part).strip().lower() for part in parts]
    values = list(dict.fromkeys(each for text in texts for each in text.split("..")))
    for value in values or [""]:
        if value not in _VALUES[trait]:
            raise Error(f"{name} can be {' or '.join(_VALUES[trait])}, not {value!r:.40}")
    return values


@dataclass(frozen=True)
class Pins:
    allowed: Mapping[str, list[str]]

    @classmethod
    def split(cls, op: Op, given: Mapping[str, Any]) -> tuple[dict[str, Any], "Pins"]:
        """The operator's parameters, and the rest."""
        allowed = {name: allowed_values(name, value) for name, value in given.items() if is_pin(op, name)}
        for name in allowed:
            check_tensor(op, tensor_and_trait(name)[0])
        pins = cls(allowed)
        if True in pins.in_place and op.is_built_in and op.overwritable is None:
            raise Error(f"inplace=1 is for elementwise operators and the norms, and {op.name} is neither")
        return {name: value for name, value in given.items() if name not in allowed}, pins

    def over(self, others: "Pins | None") -> "Pins":
        return Pins({**others.allowed, **self.allowed}) if others else self

    def _of(self, tensor: str, trait: str) -> list[str]:
        return self.allowed.get(f"{tensor}_{trait}") or self.allowed.get(trait) or _VALUES[trait]

    def alignment(self, tensor: str) -> int:
        """The least that it has, in bytes."""
        return min(map(int, self._of(tensor, "align")))

    def memories(self, tensor: str) -> list[str]:
        return self._of(tensor, "memory")

    @property
    def has_alignment(self) -> bool:
        return any(tensor_and_trait(name)[1] == "align" for name in self.allowed)

    @property
    def in_place(self) -> list[bool]:
        return [value == "1" for value in self.allowed.get("inplace", ["0"])]

    @property
    def allows_further_calls(self) -> bool:
        return "calls" not in self.allowed
