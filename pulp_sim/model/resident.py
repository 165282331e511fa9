"""A buffer that stays on the cluster between calls."""

from typing import Any

import numpy as np

from pulp_sim.model.arrays import as_array, is_array
from pulp_sim.model.elements import DType
from pulp_sim.model.values import POISON, Array, Shape
from pulp_sim.support.errors import Error


class Resident:
    """`Cluster.buffer` makes one. It takes up its memory in every call, until it is freed."""

    def __init__(self, shape: Shape, dtype: DType, name: str, memory: str) -> None:
        self.shape, self.dtype, self.name, self.memory = shape, dtype, name, memory
        self.is_freed = False
        self.content = np.empty(shape, dtype)
        raw = self.content.reshape(-1).view(np.uint8)
        raw[:] = np.resize(np.array([POISON], "<u4").view(np.uint8), raw.size)
        self.undefined = np.ones(raw.size, bool)  # for each byte, whether nothing has written it yet

    def __repr__(self) -> str:
        return f"<buffer {self.name}: {self.dtype}{list(self.shape)} in {self.memory.upper()}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.read().astype(dtype or self.dtype)

    def read(self) -> Array:
        """A copy of what it holds now."""
        self.require_live()
        return self.content.copy()

    def write(self, data: Array) -> None:
        self.require_live()
        if not is_array(data):
            raise Error(f"{self.name} takes a numpy array or a tensor, not {type(data).__name__}")
        array = as_array(data, self.name)
        if (array.shape, array.dtype) != (self.shape, self.dtype):
            raise Error(
                f"{self.name} is {self.dtype}{list(self.shape)}, not {array.dtype}{list(array.shape)}"
            )
        self.content[...], self.undefined[:] = array, False

    def free(self) -> None:
        self.is_freed = True

    def require_live(self) -> None:
        if self.is_freed:
            raise Error(f"the buffer {self.name} has been freed")
