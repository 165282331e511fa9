"""What counts as an array where users pass one: a numpy array, or a torch tensor on the CPU."""

import sys
from typing import Any

import numpy as np

from pulp_sim.model.elements import element_type
from pulp_sim.model.values import Array
from pulp_sim.support.errors import Error


def _is_tensor(value: Any) -> bool:
    """Whoever has a tensor has imported torch, and nobody else should wait for it."""
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) or _is_tensor(value)


def as_array(value: Any, name: str) -> Array:
    """It shares the value's memory where it can."""
    if _is_tensor(value):
        return _from_tensor(value, name)
    # C knows no mask, and neither the hidden values nor the fill value is what the user means.
    if hasattr(value, "_mask") and np.any(value._mask):  # importing numpy.ma would slow the start
        raise Error(f"{name} has masked elements; choose their value with .filled(value)")
    return np.asarray(value)


def _from_tensor(tensor: Any, name: str) -> Array:
    torch = sys.modules["torch"]
    if tensor.device.type != "cpu":
        raise Error(f"{name} is on the device {tensor.device}; move it with .cpu()")
    try:
        if tensor.dtype == torch.bfloat16:
            return np.asarray(tensor.detach().view(torch.int16).numpy().view(element_type("bfloat16")))
        return np.asarray(tensor.numpy(force=True))
    except (TypeError, RuntimeError) as error:
        raise Error(f"{name} is not a plain tensor: {error}") from None
