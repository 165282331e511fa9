"""Max and average pooling."""

from typing import Any

from pulp_sim.kernels.bindings.declaration import Declaration
from pulp_sim.model.arguments import Call, Interface
from pulp_sim.model.case import Params
from pulp_sim.ops.step import Binding


def _pool(function: str, *tensors: str) -> Binding:
    def bind(p: Params, t: Any) -> Call:
        names = "c", "h", "w", "kh", "kw", "sh", "sw", "top", "bottom", "left", "right"
        shape = dict(zip(names, (p.c, p.h, p.w, *p.k, *p.stride, *p.pad), strict=True))
        return Call(
            function, *(getattr(t, name) for name in tensors), Interface("pool_shape", **shape), team=True
        )

    return bind


DECLARATIONS = {
    "maxpool": Declaration(
        ["pooling/pooling.c"],
        forward=_pool("maxpool", "x", "y"),
        input_grad=_pool("maxpool_input_grad", "x", "dy", "dx"),
    ),
    "avgpool": Declaration(
        ["pooling/pooling.c"],
        forward=_pool("avgpool", "x", "y"),
        input_grad=_pool("avgpool_input_grad", "dy", "dx"),
    ),
}
