"""The normalisations."""

from typing import Any

import numpy as np

from pulp_sim.kernels.bindings.declaration import Declaration
from pulp_sim.model.arguments import Call, Scratch
from pulp_sim.model.case import Params
from pulp_sim.ops.step import Binding


def _norm(name: str, sizes: str, *more_sources: str) -> Declaration:
    def call(suffix: str, *tensors: str) -> Binding:
        def bind(p: Params, t: Any) -> Call:
            arguments = [getattr(t, each) for each in tensors if each in t.shapes]  # some have no b
            if "rows" in sizes and t.dw:
                arguments.append(Scratch(2 * p.rows, np.float32, name="scratch"))
            if name == "batchnorm":
                kept = [getattr(t, f"batch_{each}", None) for each in ("mean", "var") if t.y]
                arguments += [t.mean, t.var, *kept]
            return Call(name + suffix, *arguments, *(p[size] for size in sizes.split()), p.eps, team=True)

        return bind

    return Declaration(
        [f"norms/{name}.c", *more_sources],
        forward=call("", "x", "w", "b", "y"),
        weight_grad=call("_weight_grad", "x", "dy", "dw", "db"),
        input_grad=call("_input_grad", "x", "w", "dy", "dx"),
    )


DECLARATIONS = {
    "layernorm": _norm("layernorm", "rows n"),
    "rmsnorm": _norm("rmsnorm", "rows n"),
    "instancenorm": _norm("instancenorm", "c h w", "norms/batchnorm.c"),
    "batchnorm": _norm("batchnorm", "batch c h w"),
}
