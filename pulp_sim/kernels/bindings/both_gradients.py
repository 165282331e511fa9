"""The arguments of a function that computes both gradients at once, of which one is being checked."""

import math
from typing import Any

from pulp_sim.kernels.tensors import Tensors, with_buffers
from pulp_sim.model.arguments import Buffer, In, Interface, Scratch, Spare
from pulp_sim.model.case import Params
from pulp_sim.ops.op import Op

_OUTPUTS = {"weight_grad": ("dw", "db"), "input_grad": ("dx",)}


def for_other_step(op: Op, other: str, p: Params, t: Tensors) -> Tensors:
    """The inputs that the steps have in common stay. What the other step writes is not compared."""
    buffers: dict[str, Buffer | None] = {name: None for names in _OUTPUTS.values() for name in names}
    shapes = op.tensors(p)
    for name, values in op.inputs(p, other, "real", 0).items():
        buffers[name] = getattr(t, name) or In(values, name=name)
    for name in filter(shapes.__contains__, _OUTPUTS[other]):
        buffers[name] = Scratch(shapes[name], op.dtype(p, name), name=name)
    return with_buffers(t, **buffers)


def joined(one: Any, other: Any) -> Any:
    """Each field from the step that needs it, and of two scratch buffers the larger."""
    if isinstance(one, Interface):
        return Interface(
            one.name, **{name: joined(each, other.fields[name]) for name, each in one.fields.items()}
        )
    if isinstance(one, Spare):
        return Spare(joined(one.value, other.value))
    if isinstance(one, Scratch) and isinstance(other, Scratch):
        return max(one, other, key=lambda each: math.prod(each.shape))
    return other if one is None else one
