"""The steps of operators as functions that PyTorch can differentiate."""

import functools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pulp_sim.model.arrays import as_array
from pulp_sim.model.values import Array, Shape
from pulp_sim.network.layer import Declined, Fallback, Form, Layer, Place
from pulp_sim.network.session import Session
from pulp_sim.ops.registry import find_op

Gradients = tuple[Tensor | None, ...]

_TYPES = {torch.float32: "float32", torch.float16: "float16", torch.bfloat16: "bfloat16"}
_NO_SECOND_DERIVATIVE = "create_graph=True needs a gradient that can be differentiated again"


def as_tensor(array: Array) -> Tensor:
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16).copy()).view(torch.bfloat16)
    return torch.from_numpy(array.copy())


def type_of(*tensors: Any) -> str:
    """Raises Declined unless the cluster can take them all."""
    if not all(isinstance(each, Tensor) for each in tensors):
        raise Declined("the operator takes only tensors")
    if any(each.device.type != "cpu" or each.layout != torch.strided or each.is_nested for each in tensors):
        raise Declined("its tensors are not plain ones on the CPU")
    if not all(each.numel() for each in tensors):
        raise Declined("a tensor is empty")
    if len(types := {each.dtype for each in tensors}) > 1 or not types <= _TYPES.keys():
        names = " and ".join(sorted(str(each).removeprefix("torch.") for each in types))
        raise Declined(f"no operator takes {names}")
    return _TYPES[types.pop()]


def _copy_of(tensor: Tensor) -> Array:
    """An operation in place may change the tensor before the backward pass reads it."""
    return np.array(as_array(tensor, "a tensor"), order="C")


class Pass:
    """One call of a network. It knows which layer is running, and hands that layer's work to the cluster."""

    def __init__(self, session: Session, batch: int) -> None:
        self.session, self._batch = session, batch
        self.layers: list[str] = []  # the modules that are running, the innermost last
        self._calls: Counter[str] = Counter()

    def _place(self) -> Place:
        self._calls[self.layers[-1]] += 1
        return Place(self.layers[-1], self._calls[self.layers[-1]] - 1, self._batch)

    def fall_back(self, function: str, reason: str) -> None:
        self.session.fall_back(Fallback(self.layers[-1], function, reason))

    def apply(
        self, forms: Sequence[Form], per_sample: Sequence[str] = (), **given: Tensor | None
    ) -> dict[str, Tensor]:
        """The outputs of an operator by name. `per_sample` names the inputs that have a batch axis."""
        tensors = {name: tensor for name, tensor in given.items() if tensor is not None}
        tiling = self.session.plan(self.layers[-1], forms, "forward", type_of(*tensors.values())).tiling
        shapes = tiling.op.tensors(tiling.params)
        for name, tensor in tensors.items():
            shape = tensor.shape[name in per_sample :]
            if _squeezed(shape) != _squeezed(shapes[name]):
                raise Declined(f"{name} has the shape {tuple(shape)}")
        batched = [f"{d}{name}" for name in (*per_sample, "y") for d in ("", "d")] if per_sample else []
        others: dict[str, Tensor] = {}
        layer = Layer(self._place(), forms, batched)
        return {"y": _Operator.apply(self.session, layer, list(tensors), others, *tensors.values()), **others}

    def product(self, a: Tensor, b: Tensor) -> Tensor:
        """Of a[samples, n, k] and b[samples, k, m]."""
        type_of(a, b)
        product: Tensor = _Product.apply(self.session, self._place(), a, b)
        return product

    def substitute(self, function: str, ours: Tensor, theirs: Tensor) -> Tensor:
        """PyTorch's result of a function, with the cluster's values and gradients."""
        theirs.data.copy_(ours.detach())
        if not theirs.requires_grad:
            return theirs
        fallback = Fallback(self.layers[-1], f"the gradient of {function}", _NO_SECOND_DERIVATIVE)
        result: Tensor = _Substitute.apply(self.session, fallback, ours, theirs)
        return result

    def broadcast(self, tensor: Tensor, shape: Sequence[int]) -> Tensor:
        """As `expand`, but the cluster sums its gradient."""
        if not tensor.requires_grad or tensor.numel() == torch.Size(shape).numel():
            return tensor.expand(shape)
        expanded: Tensor = _Broadcast.apply(self.session, self._place(), tensor, shape)
        return expanded


def overwrite(target: Tensor, result: Tensor) -> Tensor:
    """A later change to `target` counts as one to `result`, so PyTorch raises if a gradient needs it."""
    target.copy_(result)
    if result.grad_fn:
        watched, version, saved = target.detach(), target._version, result.detach()

        def pass_on_changes(_: object) -> None:
            if watched._version != version:
                torch.autograd.graph.increment_version(saved)

        result.grad_fn.register_prehook(pass_on_changes)
    return target


def _squeezed(shape: Shape) -> list[int]:
    return [length for length in shape if length != 1]


def _if_reached(backward: Callable[[Any, Tensor], Gradients]) -> Callable[[Any, Tensor | None], Gradients]:
    """Autograd also visits the side of a _Substitute that gets no gradient."""

    @functools.wraps(backward)
    def guarded(ctx: Any, gradient: Tensor | None) -> Gradients:
        return (None,) * len(ctx.needs_input_grad) if gradient is None else backward(ctx, gradient)

    return guarded


def _keep(ctx: Any, *work: Any) -> None:
    ctx.work = work
    ctx.set_materialize_grads(False)


class _Substitute(torch.autograd.Function):
    """Its result shares the memory and the version of PyTorch's, whose graph stays attached. So the strides
    are PyTorch's, and so are the errors for a graph that was freed or a tensor that was overwritten."""

    @staticmethod
    def forward(ctx: Any, session: Session, fallback: Fallback, ours: Tensor, theirs: Tensor) -> Tensor:
        _keep(ctx, session, fallback)
        return theirs.detach()

    @staticmethod
    @_if_reached
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        if not torch.is_grad_enabled():  # as it is in a backward pass without create_graph
            return None, None, gradient, None
        session, fallback = ctx.work
        session.fall_back(fallback)
        return None, None, None, gradient


class _Operator(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        session: Session,
        layer: Layer,
        names: list[str],
        others: dict[str, Tensor],
        *tensors: Tensor,
    ) -> Tensor:
        """The outputs besides y have no gradient, and go into `others`."""
        arrays = dict(zip(names, map(_copy_of, tensors), strict=True))
        _keep(ctx, session, layer, arrays)
        outputs = session.run(layer, "forward", arrays, "forward")
        others.update({name: as_tensor(array) for name, array in outputs.items() if name != "y"})
        return as_tensor(outputs["y"])

    @staticmethod
    @_if_reached
    def backward(ctx: Any, dy: Tensor) -> Gradients:
        session, layer, arrays = ctx.work
        wanted = {name for name, needed in zip(arrays, ctx.needs_input_grad[4:], strict=True) if needed}
        steps, gradients = find_op(layer.forms[0].op).steps, dict[str, Array]()
        weights = wanted & {"w", "b"} if "weight_grad" in steps else set()
        for step, names in ("weight_grad", weights), ("input_grad", wanted - weights):
            if names:
                gradients |= session.run(layer, step, {**arrays, "dy": _copy_of(dy)}, step)
        return *[None] * 4, *(
            as_tensor(gradients[f"d{name}"].reshape(array.shape)) if name in wanted else None
            for name, array in arrays.items()
        )


def _multiply(session: Session, place: Place, title: str, a: Array, b: Array) -> Array:
    form = Form("matmul", {"n": a.shape[1], "k": a.shape[2], "m": b.shape[2]})
    tensors: Mapping[str, Array] = {"x": np.ascontiguousarray(a), "w": np.ascontiguousarray(b)}
    return session.run(Layer(place, [form], ("x", "w", "y")), "forward", tensors, title)["y"]


class _Product(torch.autograd.Function):
    """Both gradients of a matrix product are matrix products. The right factor counts as the weights."""

    @staticmethod
    def forward(ctx: Any, session: Session, place: Place, a: Tensor, b: Tensor) -> Tensor:
        _keep(ctx, session, place, _copy_of(a), _copy_of(b))
        return as_tensor(_multiply(session, place, "forward", *ctx.work[2:]))

    @staticmethod
    @_if_reached
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        (session, place, a, b), dy = ctx.work, _copy_of(gradient)
        wants_a, wants_b = ctx.needs_input_grad[2:]
        db = as_tensor(_multiply(session, place, "weight_grad", a.mT, dy)) if wants_b else None
        da = as_tensor(_multiply(session, place, "input_grad", dy, b.mT)) if wants_a else None
        return None, None, da, db


class _Broadcast(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, session: Session, place: Place, tensor: Tensor, shape: Sequence[int]) -> Tensor:
        _keep(ctx, session, place, tensor.shape)
        return tensor.expand(shape).clone()

    @staticmethod
    @_if_reached
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        """The sum over the axes that were expanded is a product with a column of ones."""
        session, place, shape = ctx.work
        kept = [axis for axis in range(-len(shape), 0) if shape[axis] > 1]
        terms = np.moveaxis(_copy_of(gradient), kept, range(len(kept))).reshape(1, shape.numel(), -1)
        sums = _multiply(session, place, "weight_grad", terms, np.ones((1, terms.shape[2], 1), terms.dtype))
        return None, None, as_tensor(sums.reshape(shape)), None
