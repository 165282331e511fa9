"""Softmax and attention."""

from typing import Any

import numpy as np

from pulp_sim.kernels.bindings.declaration import Declaration
from pulp_sim.kernels.bindings.layer import (
    plain_call,
)
from pulp_sim.model.arguments import Call, Scratch
from pulp_sim.model.case import Params
from pulp_sim.ops.step import Binding


def _attention(function: str, *tensors: str) -> Binding:
    def bind(p: Params, t: Any) -> Call:
        floats = p.n * (2 * t.cores + 3 * p.heads if t.dy else t.cores)  # as in c_kernels/kernels.h
        scratch = Scratch(floats, np.float32, name="scratch")
        return Call(function, *(getattr(t, name) for name in tensors), scratch, p.n, p.d, p.heads, team=True)

    return bind


DECLARATIONS = {
    "softmax": Declaration(
        ["softmax/softmax.c"],
        forward=plain_call("softmax", "x", "y", "rows", "n"),
        input_grad=plain_call("softmax_input_grad", "x", "dy", "dx", "rows", "n"),
    ),
    "attention": Declaration(
        ["softmax/attention.c"],
        forward=_attention("attention", "q", "k", "v", "y"),
        input_grad=_attention("attention_input_grad", "q", "k", "v", "dy", "dq", "dk", "dv"),
    ),
}
