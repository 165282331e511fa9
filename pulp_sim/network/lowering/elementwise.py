"""Activations, softmax, and the sum at the end of a residual connection."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from pulp_sim.network.autograd import Pass, type_of
from pulp_sim.network.layer import Declined, Form


def activation(op: str, run: Pass, input: Tensor, inplace: bool = False, **params: Any) -> Tensor:
    return run.apply([Form(op, {"n": input.numel(), **params})], x=input.reshape(-1))["y"].view(input.shape)


def leaky_relu(run: Pass, input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    return activation("leaky_relu", run, input, slope=float(negative_slope))


def add(run: Pass, input: Tensor, other: Tensor, *, alpha: float = 1) -> Tensor:
    type_of(input, other)
    if alpha != 1:
        raise Declined("add has no factor")
    shape = torch.broadcast_tensors(input, other)[0].shape
    x, b = (run.broadcast(each, shape).reshape(-1) for each in (input, other))
    return run.apply([Form("add", {"n": len(x)})], x=x, b=b)["y"].view(shape)


def softmax(
    run: Pass, input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: Any = None
) -> Tensor:
    type_of(input)
    if dim is None or dtype not in (None, input.dtype) or not input.dim():
        raise Declined("softmax needs an axis, and keeps its input's type")
    x = input.movedim(dim, -1)
    form = Form("softmax", {"rows": x.shape[:-1].numel(), "n": x.shape[-1]})
    return run.apply([form], x=x.reshape(-1, x.shape[-1]))["y"].view(x.shape).movedim(-1, dim)


def _softmax_method(run: Pass, input: Tensor, dim: int, dtype: Any = None) -> Tensor:
    return softmax(run, input, dim, dtype=dtype)


def dropout(run: Pass, input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    if training and p:
        raise Declined("there is no operator for it")
    return input


LOWERINGS: dict[Any, Callable[..., Any]] = {
    functional.gelu: functools.partial(activation, "gelu"),
    **dict.fromkeys((functional.leaky_relu, functional.leaky_relu_), leaky_relu),
    functional.relu: functools.partial(activation, "relu"),
    functional.softmax: softmax,
    **dict.fromkeys((torch.softmax, Tensor.softmax), _softmax_method),
    **dict.fromkeys((torch.add, Tensor.add, Tensor.__add__, Tensor.__radd__), add),
    **dict.fromkeys((Tensor.add_, Tensor.__iadd__), add),
    **dict.fromkeys((functional.dropout, functional.dropout1d, functional.dropout2d), dropout),
    **{
        getattr(owner, op + suffix): functools.partial(activation, op)
        for op in ("relu", "sigmoid", "tanh")
        for owner in (torch, Tensor)
        for suffix in ("", "_")
    },
}
