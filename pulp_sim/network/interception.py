"""Sees each function that a model calls, and sends it to the cluster or lists it as left in PyTorch."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import BackwardCFunction
from torch.overrides import TorchFunctionMode

from pulp_sim.network.autograd import Pass
from pulp_sim.network.layer import Declined
from pulp_sim.network.lowering import elementwise, norms, products, windows
from pulp_sim.network.session import Session

_LOWERINGS = elementwise.LOWERINGS | norms.LOWERINGS | products.LOWERINGS | windows.LOWERINGS
# These give the same values in another shape, even where they have to copy them.
_RESHAPES = {"clone", "contiguous", "flatten", "reshape", "reshape_as", "unflatten", "squeeze_", "unsqueeze_"}
_NO_CHECKPOINTS = "an emulated model cannot use torch.utils.checkpoint or other hooks on saved tensors"
_signature = functools.cache(inspect.signature)


def tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple | Mapping):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from tensors_in(each)


class _Interception(TorchFunctionMode):
    def __init__(self, run: Pass) -> None:
        self._run = run

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs, reason = kwargs or {}, "there is no operator for it"
        if lowering := _LOWERINGS.get(func):
            try:
                _check_call(lowering, args, kwargs)
                return lowering(self._run, *args, **kwargs)
            except Declined as declined:
                reason = str(declined)
        result = func(*args, **kwargs)
        if _computes(name := getattr(func, "__name__", str(func)), args, kwargs, result):
            self._run.fall_back(name.strip("_"), reason)
        return result


def _check_call(lowering: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> None:
    if torch.is_autocast_enabled("cpu"):
        raise Declined("autocast is on; convert the model with .to(dtype) instead")
    try:
        _signature(lowering).bind(None, *args, **kwargs)
    except TypeError:
        raise Declined("the operator does not have these arguments") from None
    if kwargs.get("out") is not None:
        raise Declined("the operator does not write into `out`")


def _computes(name: str, args: Sequence[Any], kwargs: dict[str, Any], result: Any) -> bool:
    """False for views, for questions about a tensor, for new constants, and for counting with integers."""
    inputs, outputs = list(tensors_in([args, kwargs])), list(tensors_in(result))
    if name in _RESHAPES or name.startswith("new_") or name.endswith("_like"):
        return False
    if not inputs or not any(each.is_floating_point() for each in (*inputs, *outputs)):
        return False
    is_in_place = name.endswith("_") and (not name.endswith("__") or name.startswith(("__i", "__setitem")))
    if (
        (is_in_place and name not in ("__int__", "requires_grad_"))
        or kwargs.get("inplace")
        or "out" in kwargs
    ):
        return True
    if name == "__get__":  # an attribute, such as .T or .grad
        return False
    return any(not any(each is other or _same_storage(each, other) for other in inputs) for each in outputs)


def _same_storage(one: Tensor, other: Tensor) -> bool:
    with contextlib.suppress(RuntimeError):  # a sparse tensor has none
        return bool(one.untyped_storage().data_ptr() == other.untyped_storage().data_ptr())
    return False


def run_model(session: Session, model: nn.Module, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    first = next(tensors_in([args, kwargs]), None)
    run = Pass(session, len(first) if first is not None and first.dim() else 1)
    run.layers.append(type(model).__name__)  # which has no name of its own

    def enter(name: str, *_: object) -> None:
        run.layers.append(name)

    def leave(*_: object) -> None:
        run.layers.pop()

    with contextlib.ExitStack() as stack:
        for name, module in list(model.named_modules())[1:]:
            stack.enter_context(
                module.register_forward_pre_hook(functools.partial(enter, name), prepend=True)
            )
            stack.enter_context(module.register_forward_hook(leave, always_call=True))
        # A checkpoint would repeat the layers in PyTorch, and mix up the tensors that the two runs save.
        with torch.autograd.graph.disable_saved_tensors_hooks(_NO_CHECKPOINTS), _Interception(run):
            outputs = model(*args, **kwargs)
    for name in _own_backwards(outputs, [args, kwargs]):
        run.fall_back(name, "it is an autograd function of the model's own")
    return outputs


def _own_backwards(outputs: Any, inputs: Any) -> Iterator[str]:
    """What they compute in the backward pass is out of our sight."""
    seen = {None, *(each.grad_fn for each in tensors_in(inputs))}
    waiting: list[Any] = [each.grad_fn for each in tensors_in(outputs)]
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
            if isinstance(node, BackwardCFunction) and not hasattr(node, "work"):  # ours all have that
                yield type(node).__name__
