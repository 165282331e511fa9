"""One run of one operator, described fully enough to repeat it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # the command line reads DATA_KINDS before it needs numpy
    from pulp_sim.model.numerics import Array

Value = int | float | str | tuple[int, ...]

DATA_KINDS = ("exact", "real", "normal", "zeros", "ties", "one-sign", "offset", "outlier")
OWN_DATA = "user"


class Params(Mapping[str, Any]):
    """The parameters of an operator, frozen, and readable as attributes: `p.cin`.

    Those in `implied` can be read, but are not listed, printed or saved.
    """

    __slots__ = ("__dict__", "_hash", "_listed")
    _listed: dict[str, Value]
    _hash: int

    def __init__(self, values: Mapping[str, Value], implied: Collection[str] = ()) -> None:
        self.__dict__.update(values)
        listed = self.__dict__.copy()
        for name in implied:
            del listed[name]
        object.__setattr__(self, "_listed", listed)
        object.__setattr__(self, "_hash", hash(frozenset(listed.items())))

    def __reduce__(self) -> tuple[Any, ...]:
        return Params, (vars(self), vars(self).keys() - self._listed.keys())

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"no parameter {name!r}; there are {', '.join(vars(self))}")

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("parameters are frozen")

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]

    def get(self, name: str, default: Any = None) -> Any:
        return self.__dict__.get(name, default)

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self._listed == other._listed if type(other) is Params else super().__eq__(other)

    def __repr__(self) -> str:
        return f"Params({self._listed})"

    def __str__(self) -> str:
        """As they are written on the command line."""
        return " ".join(f"{name}={format_value(value)}" for name, value in self._listed.items())

    def to_json(self) -> dict[str, Any]:
        return {name: list(v) if isinstance(v, tuple) else v for name, v in self._listed.items()}


def format_value(value: Value) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value if len(set(value)) > 1 else value[:1]))
    return str(value)


@dataclass(frozen=True, eq=False)
class Inputs:
    """Input tensors that take the place of drawn ones: a user's own, or shrunk ones."""

    arrays: "Mapping[str, Array]"
    shrunk: bool = False


@dataclass(frozen=True)
class Case:
    op: str
    params: Params
    step: str
    data: str = "exact"
    seed: int = 0
    cores: int = 8
    inputs: Inputs | None = None
    earlier: "tuple[Case, ...]" = ()  # the calls that the kernel gets before this one, on the same memory
    fills_memory: bool = False  # it was made as large as memory allows
    in_l2: bool = False  # all its tensors are, since they do not fit in L1
    from_zero: bool = False  # the outputs that a kernel adds to start at zero, as in training
    entry: str | None = None  # tells apart several kernels of one operator

    @property
    def subject(self) -> str:
        """What a report calls the kernel."""
        return f"{self.op} ({self.entry})" if self.entry else self.op

    def to_json(self) -> dict[str, Any]:
        """Without the inputs, which may be large."""
        plain = {name: getattr(self, name) for name in ("op", "params", "step", "data", "seed", "cores")}
        earlier = {"earlier": [case.to_json() for case in self.earlier]} if self.earlier else {}
        return (
            plain
            | {"params": self.params.to_json()}
            | earlier
            | ({"entry": self.entry} if self.entry else {})
        )
