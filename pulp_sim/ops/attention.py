"""Scaled dot-product attention, without projections. Head h has the columns h * d / heads onwards."""

import math
from typing import Any

import numpy as np

from pulp_sim.model.case import Params
from pulp_sim.model.values import Array
from pulp_sim.numerics.data import real_data
from pulp_sim.numerics.extremes import hidden_places
from pulp_sim.ops.extremes import Request, masks
from pulp_sim.ops.op import BuiltInOp, Sparse
from pulp_sim.ops.param import Param
from pulp_sim.ops.softmax import softmax, softmax_gradient
from pulp_sim.ops.step import DERIVED, Step

_MANY_TOKENS = 16  # past so many, the bound in bfloat16 is as large as the result


def split(p: Params, *tensors: Any) -> list[Any]:
    """Each from [n, d] to [heads, n, d / heads]."""
    return [tensor.reshape(p.n, p.heads, -1).swapaxes(0, 1) for tensor in tensors]


def joined(p: Params, tensor: Any) -> Any:
    return tensor.swapaxes(0, 1).reshape(p.n, p.d)


def weights(q: Any, k: Any) -> Any:
    return softmax(q @ k.swapaxes(1, 2) / math.sqrt(q.shape[-1]))


def forward(p: Params, q: Any, k: Any, v: Any) -> dict[str, Any]:
    q, k, v = split(p, q, k, v)
    return {"y": joined(p, weights(q, k) @ v)}


def input_grad(p: Params, q: Any, k: Any, v: Any, dy: Any) -> dict[str, Any]:
    q, k, v, dy = split(p, q, k, v, dy)
    shares = weights(q, k)
    scores = softmax_gradient(shares, dy @ v.swapaxes(1, 2)) / math.sqrt(q.shape[-1])
    gradients = {"dq": scores @ k, "dk": scores.swapaxes(1, 2) @ q, "dv": shares.swapaxes(1, 2) @ dy}
    return {name: joined(p, gradient) for name, gradient in gradients.items()}


def longest_sum(p: Params) -> int:
    return int(max(p.d // p.heads, p.n if p.n > _MANY_TOKENS else 0))


def hide_most_keys(p: Params, inputs: dict[str, Array], seed: int) -> None:
    """In a long sequence, the first column of each head gives all but about four keys no weight."""
    if p.n > _MANY_TOKENS:
        spacing, firsts = math.ceil(p.n / 4), slice(None, None, p.d // p.heads)
        inputs["q"][:, firsts] = 1
        inputs["k"][np.arange(p.n) % spacing != seed % spacing, firsts] = -256


def _first_columns(request: Request, first: Array | float) -> Array:
    values = real_data(request.key, request.shape, np.dtype(float)) / 2
    values[:, :: request.params.d // request.params.heads] = first
    return values


def masking_keys(request: Request) -> Array:
    """With ones in the first column of each head of q, that column of k is a mask on the scores."""
    hidden = hidden_places(request.key, request.seed, (request.params.heads, request.params.n))
    return _first_columns(request, np.where(hidden.T, request.mask, 0.0))


OPS = [
    BuiltInOp(
        "attention",
        [
            Param("n", 8, high=17, per_core=True, help="tokens"),
            Param("d", 16, high=24, multiple_of="heads", help="values of a token"),
            Param("heads", 1, high=4, far=17, grows=False, help="heads that share them"),
        ],
        lambda p: dict.fromkeys("qkvy", (p.n, p.d)),
        forward=Step(forward, bound=DERIVED),
        input_grad=Step(input_grad, bound=DERIVED),
        valid=lambda p: p.n > 0 and p.d > 0,
        macs=lambda p: 2 * p.n * p.n * p.d,
        summary="scaled dot-product attention",
        presets=["n=3 d=4 heads=2", "n=5 d=3", "n=9 d=6 heads=3"],
        exact_below={"q": 2, "k": 3},  # larger scores would give one token all the weight
        sparse=Sparse(["q", "dy"], longest_sum, axes=(-1,), rework=hide_most_keys),
        extremes=masks(
            {"q": lambda request: _first_columns(request, 1.0), "k": masking_keys}, infinite_in=["forward"]
        ),
        other_operations=lambda p: 10 * p.heads * p.n * p.n,
    )
]
