"""What a step reads, writes and is called with, as `list` shows it. No compiler is needed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pulp_sim.kernels.kernel import Kernel
from pulp_sim.kernels.tensors import Tensors
from pulp_sim.model.arguments import Buffer, Call, In, Out, Struct
from pulp_sim.model.case import Params
from pulp_sim.model.elements import c_type
from pulp_sim.model.target import Target
from pulp_sim.model.values import Shape
from pulp_sim.ops.op import Op
from pulp_sim.support.errors import Unsupported


class StepDescription(NamedTuple):
    step: str
    inputs: dict[str, Shape]
    outputs: dict[str, Shape]
    signature: str | None  # None if no function is bound to it
    structs: dict[str, list[str]]  # the fields that are set in each
    on_every_core: bool


class _Int(int):
    """A parameter's value that remembers its name."""

    name = ""


class _Float(float):
    name = ""


def _buffers(op: Op, step: str, params: Params) -> dict[str, Buffer]:
    inputs = op.inputs(params, step, "real", 0)
    with np.errstate(all="ignore"):
        outputs = op.expected(params, step, inputs)
    buffers: dict[str, Buffer] = {name: In(values, name=name) for name, values in inputs.items()}
    return buffers | {
        name: Out(e.values.shape, op.dtype(params, name), name=name) for name, e in outputs.items()
    }


def example_call(kernel: Kernel, step: str, params: Params) -> Call:
    op, target = kernel.op, Target()
    tensors = Tensors(
        _buffers(op, step, params), op.tensors(params), op.input_names, target.l1, target.cores, {}
    )
    return kernel.call(step, params, tensors)


def named_call(kernel: Kernel, step: str, params: Params) -> Call:
    """An argument that is a parameter's value has that parameter's `name`."""
    return example_call(
        kernel, step, Params({name: _named(name, value) for name, value in vars(params).items()})
    )


def describe_step(kernel: Kernel, step: str, params: Params) -> StepDescription:
    buffers = _buffers(kernel.op, step, params)
    inputs, outputs = (
        {n: b.shape for n, b in buffers.items() if b.is_output == wanted} for wanted in (False, True)
    )
    try:
        call = named_call(kernel, step, params)
    except Unsupported:
        return StepDescription(step, inputs, outputs, None, {}, False)
    declared = _declarations(call.args)
    structs = {each.name: list(each.fields) for each in call.args if isinstance(each, Struct)}
    return StepDescription(
        step, inputs, outputs, f"void {call.function}({', '.join(declared)})", structs, call.team
    )


def _named(name: str, value: Any) -> Any:
    if isinstance(value, int | float):
        value = (_Int if isinstance(value, int) else _Float)(value)
        value.name = name
    return value


def _declarations(arguments: Sequence[Any]) -> list[str]:
    if len(arguments) == 1 and isinstance(arguments[0], Struct):
        return ["void *args"]
    names: list[str] = []
    for position, value in enumerate(arguments):
        name = "args" if isinstance(value, Struct) else getattr(value, "name", None)
        name = name or f"{'unused' if value is None else 'arg'}{position}"
        names.append(name + "_" * (name in names))  # w may be both the weights and the width
    return [_c_type_of(value) + name for value, name in zip(arguments, names, strict=True)]


def _c_type_of(value: Any) -> str:
    if isinstance(value, Buffer):
        return f"{'const ' * isinstance(value, In)}{c_type(value.dtype)} *"
    if isinstance(value, Struct):
        return f"const struct {value.name} *"
    if isinstance(value, list | tuple) and value and isinstance(value[0], Buffer):
        return f"const {c_type(value[0].dtype)} *const *"
    if isinstance(value, int | np.integer | float | np.floating):
        return "int " if isinstance(value, int | np.integer) else "float "
    return "void *"
