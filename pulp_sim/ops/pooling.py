"""Max and average pooling, in CHW and without padding."""

import math

import numpy as np

from pulp_sim.model.arguments import Call
from pulp_sim.model.case import Params
from pulp_sim.model.numerics import Array, Expected, Shape, rounding_bound
from pulp_sim.ops import window
from pulp_sim.ops.op import Binding, Op, Step
from pulp_sim.ops.param import Param
from pulp_sim.ops.ties import choose_winners
from pulp_sim.ops.window import output_size, patches, scatter

PARAMS = Param("c", 8, per_core=True, help="channels"), *window.IMAGE, window.KERNEL, window.STRIDE
PRESETS = (
    "c=2 h=4 w=6 k=2 stride=2",
    "c=3 h=7 w=5 k=3,2 stride=2,1",
    "c=2 h=8 w=8 k=2 stride=3",
    "c=9 h=3 w=3 k=3",
)


def shapes(p: Params) -> dict[str, Shape]:
    return {"x": (p.c, p.h, p.w), "y": (p.c, *output_size(p))}


def taps(p: Params) -> int:
    return int(math.prod(p.k))


def operations(p: Params) -> int:
    return int(p.c * math.prod(output_size(p)) * taps(p))


def max_input_grad(p: Params, x: Array, dy: Array) -> dict[str, Array]:
    """Of equal maxima, the first gets the gradient, as in PyTorch."""
    windows, dx = patches(p, x), np.zeros_like(x)
    channels, rows, columns = np.ix_(*map(np.arange, dy.shape))
    tops = windows.max(axis=4)  # of each row of a window: an argmax over whole windows would copy them all
    down = tops.argmax(axis=3)
    across = windows[channels, rows, columns, down].argmax(axis=3)
    np.add.at(dx, (channels, rows * p.stride[0] + down, columns * p.stride[1] + across), dy)
    return {"dx": dx}


def nearest_max_gradient(p: Params, dx: Array, slack: Array | float, x: Array, dy: Array) -> Expected:
    windows, values = patches(p, x), max_input_grad(p, x, dy)["dx"]
    tied = windows == windows.max(axis=(3, 4), keepdims=True)
    magnitude = scatter(p, tied * np.abs(dy)[..., None, None])
    is_exact = (dy == np.rint(dy)).all() and magnitude.max() <= 1 << 24
    bound = rounding_bound(taps(p) + 1, magnitude, np.dtype(np.float32)) * (not is_exact)
    pixels = patches(p, np.arange(p.h * p.w).reshape(1, p.h, p.w)).reshape(-1, taps(p))
    orders = np.arange(taps(p)), np.arange(taps(p)).reshape(p.k[::-1]).T.ravel()
    for c in np.flatnonzero(~(np.abs(dx - values) <= bound + slack).all(axis=(1, 2))):
        gradients, found, allowed = (each[c].ravel().astype(float) for each in (dy, dx, bound + slack))
        if (
            winners := choose_winners(
                tied[c].reshape(pixels.shape), pixels, orders, gradients, found, allowed
            )
        ) is None:
            break
        values[c] = np.bincount(winners, gradients, p.h * p.w).reshape(p.h, p.w)
    return Expected(values, bound)


def average_input_grad(p: Params, dy: Array) -> dict[str, Array]:
    return {"dx": scatter(p, np.broadcast_to(dy[..., None, None], (*dy.shape, *p.k))) / taps(p)}


def call(function: str, *tensors: str) -> Binding:
    def bind(p: Params, t: object) -> Call:
        shape = {
            "c": p.c,
            "h": p.h,
            "w": p.w,
            "kh": p.k[0],
            "kw": p.k[1],
            "sh": p.stride[0],
            "sw": p.stride[1],
        }
        return Call(function, *(getattr(t, name) for name in tensors), shape, team=True)

    return bind


OPS = [
    Op(
        "maxpool",
        PARAMS,
        shapes,
        forward=Step(lambda p, x: {"y": patches(p, x).max((3, 4))}, call("maxpool", "x", "y"), terms=0),
        input_grad=Step(
            max_input_grad, call("maxpool_input_grad", "x", "dy", "dx"), taps, nearest=nearest_max_gradient
        ),
        summary="max pooling",
        presets=PRESETS,
        conditions=window.CONDITIONS,
        boundaries=window.boundaries(padded=False),
        other_operations=operations,
        sources=["pooling/pooling.c"],
        selectors=["x"],
    ),
    Op(
        "avgpool",
        PARAMS,
        shapes,
        # Each term is scaled by a reciprocal that was itself rounded: one rounding more, and none is exact.
        forward=Step(
            lambda p, x: {"y": patches(p, x).sum((3, 4)) / taps(p)},
            call("avgpool", "x", "y"),
            lambda p: taps(p) + 1,
            exact=False,
        ),
        input_grad=Step(
            average_input_grad, call("avgpool_input_grad", "dy", "dx"), lambda p: taps(p) + 1, exact=False
        ),
        summary="average pooling",
        presets=PRESETS,
        conditions=window.CONDITIONS,
        boundaries=window.boundaries(padded=False),
        other_operations=operations,
        sources=["pooling/pooling.c"],
    ),
]
