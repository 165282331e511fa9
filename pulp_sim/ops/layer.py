"""The layer interface: the structs and entry points that PULP-TrainLib users write against."""

import functools
import math
from collections.abc import Callable
from typing import Any

from pulp_sim.model.arguments import Call, Interface, Scratch, Spare
from pulp_sim.model.case import Params
from pulp_sim.ops.op import Binding
from pulp_sim.ops.param import Param
from pulp_sim.ops.window import is_hwc, padding

BUDGET = Param(
    "budget", 0, low=0, high=4096, built_in=True, help="bytes of L1 for impl=tiled; 0: all that is free"
)

TILING_SOURCES = "common/tiling.c", "common/dma.c", "common/l1_pool.c"

_ENTRY_POINTS = {"forward": "fw_cl", "weight_grad": "bw_param_grads_cl", "input_grad": "bw_input_grads_cl"}
_IMPLEMENTATIONS = ("tuned", "plain", "tiled", "guarded")  # as enum implementation in c_kernels/kernels.h


def layer_call(layer: str, step: str, arguments: Callable[[Params, Any], Interface]) -> Binding:
    return functools.partial(_call, f"pulp_{layer}_fp32_{_ENTRY_POINTS[step]}", arguments)


def _call(function: str, arguments: Callable[[Params, Any], Interface], p: Params, t: Any) -> Call:
    return Call(function, arguments(p, t))


def blob(t: Any, name: str, channels: int, height: int, width: int) -> Interface:
    """A tensor and its gradient. Whichever the step does not use is NULL."""
    sizes = {"dim": math.prod(t.shapes.get(name, (0,))), "C": channels, "H": height, "W": width}
    spare = {field: Spare(size) for field, size in sizes.items()}
    return Interface("blob", data=getattr(t, name, None), diff=getattr(t, f"d{name}", None), **spare)


def window_fields(p: Params) -> dict[str, Any]:
    """A kernel that has no stride fields runs at stride 1."""
    stride_h, stride_w = (Spare(1) if stride == 1 else stride for stride in p.stride)
    pads = dict(zip(("Upad", "Dpad", "Lpad", "Rpad"), padding(p), strict=True))
    return {**pads, "stride_h": stride_h, "stride_w": stride_w, "HWC": int(is_hwc(p))}


def scratch(name: str, floats: int) -> dict[str, Spare]:
    return {name: Spare(Scratch(floats, name=name))}


def implementation_fields(p: Params, t: Any) -> dict[str, int]:
    """Only our own structs have these. They are zero for the default, so nobody else's need them."""
    budget = (p.get("budget") or t.free_l1) if p.impl == "tiled" else 0
    return {"implementation": _IMPLEMENTATIONS.index(p.impl), "l1_budget": budget}


def tiled_in_l2(p: Params) -> tuple[str, ...]:
    return ("x", "w", "b", "y", "dx", "dw", "db", "dy") if p.impl == "tiled" else ()


def bias_blob(p: Params, t: Any) -> Interface | Spare:
    """There always is one, even when it is unused."""
    bias = blob(t, "b", p.cout, 1, 1)
    return bias if p.bias else Spare(bias)
