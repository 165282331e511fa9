"""The arguments of a call into guest code, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from pulp_sim.model.numerics import Array, Shape
from pulp_sim.support.errors import Error, unknown


class Buffer:
    """An array that the guest gets a pointer to. It is named after its parameter unless it has a name."""

    has_data: ClassVar[bool]
    is_output: ClassVar[bool]

    def __init__(self, shape: Shape, dtype: DTypeLike, data: Array | None, name: str | None, memory: str):
        if memory not in ("l1", "l2"):
            raise Error(unknown("memory", memory, ("l1", "l2")))
        if min(shape, default=0) < 0:
            raise Error(f"a buffer cannot have the shape {shape}")
        self.shape, self.dtype, self.data, self.name, self.memory = shape, np.dtype(dtype), data, name, memory


class _Filled(Buffer):
    has_data = True

    def __init__(self, data: Array, *, name: str | None = None, memory: str = "l1") -> None:
        if not isinstance(data, np.ndarray):
            raise Error(f"{type(self).__name__} takes a numpy array, not {type(data).__name__}")
        super().__init__(data.shape, data.dtype, data, name, memory)


class _Blank(Buffer):
    has_data = False

    def __init__(
        self,
        like: int | Shape | Array,
        dtype: DTypeLike = np.float32,
        *,
        name: str | None = None,
        memory: str = "l1",
    ) -> None:
        if isinstance(like, np.ndarray):
            super().__init__(like.shape, like.dtype, like, name, memory)
        else:
            shape = (like,) if isinstance(like, int | np.integer) else like
            super().__init__(tuple(map(int, shape)), dtype, None, name, memory)


class In(_Filled):
    """The guest may only read it."""

    is_output = False


class InOut(_Filled):
    """The guest may read and write it, and it comes back in the result."""

    is_output = True


class Out(_Blank):
    """It starts poisoned, the guest must write all of it, and it comes back in the result."""

    is_output = True


class Scratch(_Blank):
    """It starts poisoned, and what the guest leaves in it does not matter."""

    is_output = False


class Struct:
    """A named C struct, for where the C type is only `void *`. Elsewhere a dict will do."""

    def __init__(self, name: str, /, **fields: Any) -> None:
        self.name, self.fields = name, fields


class Interface(Struct):
    """A struct of the layer interface, of which users have their own versions.

    A field that theirs lacks counts as zero, and a case that needs another value there is unsupported.
    """


@dataclass(frozen=True)
class Spare:
    """The value of an Interface field that a kernel can do without."""

    value: Any


class Call:
    """A C function and its arguments. It runs on the master core, or with `team` on every core."""

    def __init__(self, function: str, /, *args: Any, team: bool = False) -> None:
        self.function, self.args, self.team = function, args, team


Settings = Mapping[str, int | float | str]
