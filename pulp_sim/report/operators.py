"""What `list` shows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pulp_sim.kernels.signature import StepDescription
from pulp_sim.model.case import Params, format_value
from pulp_sim.model.values import Shape, element
from pulp_sim.ops.op import Op
from pulp_sim.report.terminal import say, table


def _heading(op: Op) -> str:
    return f"{op.name}: {op.summary or 'your own operator'} ({', '.join(op.steps)})"


def _public(op: Op, params: Params) -> Params:
    return Params({name: params[name] for name in op.defaults} | dict(params))


def show_operators(ops: Iterable[Op]) -> None:
    for op in ops:
        say(f"{_heading(op)}\n  {op.defaults}")


def show_operator(op: Op, params: Params, steps: Sequence[StepDescription]) -> None:
    def tensors(shapes: Mapping[str, Shape]) -> str:
        def typed(name: str) -> str:
            return f":{op.dtype(params, name)}" * (op.dtype(params, name) != op.dtype(params))

        return " ".join(element(name, shape) + typed(name) for name, shape in shapes.items())

    say(f"{_heading(op)}\n  {_public(op, params)}\n")
    rows = [(p.name, format_value(p.default), "|".join(map(str, p.choices)), p.help) for p in op.params]
    table(("parameter", "default", "choices", "meaning"), rows, left=4)
    for step in steps:
        say(f"\n{step.step}\n  reads   {tensors(step.inputs)}\n  writes  {tensors(step.outputs)}")
        if step.signature:
            say(f"  calls   {step.signature}, on {'every' if step.on_every_core else 'the master'} core")
        for name, fields in step.structs.items():
            say(f"  args    struct {name}: {' '.join(fields)}")


def operator_json(op: Op, params: Params, steps: Sequence[StepDescription] = ()) -> dict[str, Any]:
    about = {
        "op": op.name,
        "summary": op.summary,
        "steps": list(op.steps),
        "params": _public(op, params).to_json(),
    }
    return about | ({"calls": [step._asdict() for step in steps]} if steps else {})
