"""The arguments of a call into guest code."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from pulp_sim.model.arrays import as_array, is_array
from pulp_sim.model.resident import Resident
from pulp_sim.model.values import Array, Shape
from pulp_sim.support.errors import Error, unknown
from pulp_sim.support.validate import instance, is_whole


class Buffer:
    """An array that the guest gets a pointer to. It is named after its parameter unless it has a name."""

    is_output: ClassVar[bool]
    resident: "Resident | None" = None  # if that is what it stands for

    def __init__(self, shape: Shape, dtype: np.dtype[Any], data: Array | None, name: str | None, memory: str):
        if memory not in ("l1", "l2"):
            raise Error(unknown("memory", str(memory), ("l1", "l2")))
        self.shape, self.dtype, self.data, self.name, self.memory = shape, dtype, data, name, memory


class _Filled(Buffer):
    def __init__(self, data: "Array | Resident", *, name: str | None = None, memory: str = "l1") -> None:
        if type(data) is not np.ndarray:
            if isinstance(data, Resident):
                self.resident, name, memory = data, data.name, data.memory
                data = data.content
            if not is_array(data):
                kinds = type(self).__name__, type(data).__name__
                raise Error("{} takes a numpy array or a tensor, not {}".format(*kinds))
            data = as_array(data, name or "the array")
        Buffer.__init__(self, data.shape, data.dtype, data, name, memory)


class _Blank(Buffer):
    """`like` is a shape, or an array that lends its shape and type and is otherwise left alone."""

    def __init__(
        self,
        like: int | Shape | Array,
        dtype: DTypeLike | None = None,
        *,
        name: str | None = None,
        memory: str = "l1",
    ) -> None:
        if not isinstance(like, (int, tuple)) and is_array(like):
            array = as_array(like, name or "the array")
            dtype, like = array.dtype if dtype is None else dtype, array.shape
        lengths: Any = like if isinstance(like, (tuple, list)) else (like,)
        for length in lengths:
            if not is_whole(length) or length < 0:
                raise Error(f"{type(self).__name__} takes a shape or an array, and {like!r:.40} is neither")
        try:
            element_type = np.dtype(np.float32 if dtype is None else dtype)
        except (TypeError, ValueError):
            raise Error(f"{dtype!r:.40} is not a numpy type; a shape is one tuple, as in (2, 3)") from None
        Buffer.__init__(self, tuple(map(int, lengths)), element_type, None, name, memory)


class In(_Filled):
    """The guest may only read it."""

    is_output = False


class InOut(_Filled):
    """The guest may read and write it, and it comes back in the result."""

    is_output = True


class Out(_Blank):
    """It starts poisoned, the guest must write all of it, and it comes back in the result."""

    is_output = True


class Stacked(Out):
    """One buffer for several outputs of the same shape, one after the other."""

    def __init__(self, *parts: Buffer) -> None:
        super().__init__(
            (len(parts), *parts[0].shape), parts[0].dtype, name=",".join(str(p.name) for p in parts)
        )


class Scratch(_Blank):
    """It starts poisoned, and what the guest leaves in it does not matter."""

    is_output = False


class Struct:
    """A named C struct, for where the C type is only `void *`. Elsewhere a dict will do."""

    def __init__(self, name: str, /, **fields: Any) -> None:
        if type(name) is not str:
            instance("a struct's name", name, str, "a string")
        self.name, self.fields = name, fields


class Interface(Struct):
    """A struct of the layer interface, of which users have their own versions.

    A field that theirs lacks counts as zero, and a case that needs another value there is unsupported.
    """


@dataclass(slots=True)
class Spare:
    """The value of an Interface field that a kernel can do without."""

    value: Any


@dataclass(slots=True)
class Factor:
    """The value of an Interface field that counts as 1 if the struct lacks it, such as a stride.

    A struct that has only the field named `or_in` gets the value there.
    """

    value: int
    or_in: str = ""


class Call:
    """A C function and its arguments. It runs on the master core, or with `team` on every core."""

    def __init__(self, function: str, /, *args: Any, team: bool = False) -> None:
        self.function = instance("the function", function, str, "the name of a C function")
        self.args, self.team = args, team


Settings = Mapping[str, int | float | str]
