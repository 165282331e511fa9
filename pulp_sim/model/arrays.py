"""What counts as an array where users pass one: a numpy array, or a torch tensor on the CPU."""

import sys
from typing import Any

import numpy as np

from pulp_sim.model.elements import DType, element_type
from pulp_sim.model.values import Array, Shape
from pulp_sim.support.errors import Error

BFLOAT16_BITS = "|V2", "<V2", "<u2"  # as numpy saves that type, and as people do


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


def checked_tensor(name: str, given: Any, shape: Shape, dtype: DType, may_be_infinite: bool = False) -> Array:
    array = as_array(given, name)
    if dtype.name == "bfloat16" and array.dtype != dtype:
        array = _as_bfloat16(name, array, dtype)
    if array.dtype != dtype and array.dtype.newbyteorder("=") != dtype:
        raise Error(f"{name} is {array.dtype}, and must be {dtype}")
    if array.shape != shape:
        raise Error(f"{name} has the shape {array.shape}, and must have {shape}")
    if np.isnan(array).any() or not (may_be_infinite or np.isfinite(array).all()):
        raise Error(f"{name} holds NaN or infinity")
    return np.ascontiguousarray(array, dtype).reshape(shape)


def _as_bfloat16(name: str, array: Array, dtype: DType) -> Array:
    """An .npz file has no such type, so it comes as its bits or as float32."""
    if array.dtype.str in BFLOAT16_BITS:
        return array.view(dtype)
    if array.dtype == np.float32 and not np.array_equal(array.astype(dtype), array, equal_nan=True):
        raise Error(f"{name} is float32 with values that bfloat16 cannot hold; round them first")
    return array.astype(dtype) if array.dtype == np.float32 else array
