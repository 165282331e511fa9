"""One run of one operator, described fully enough to repeat it."""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, cast

from pulp_sim.model.variation import ORDINARY, Repetition, Variation

if TYPE_CHECKING:  # the command line reads DATA_KINDS before it needs numpy
    from pulp_sim.model.values import Array

Value = int | float | str | tuple[int, ...]

DATA_KINDS = ("exact", "real", "normal", "zeros", "ties", "one-sign", "offset", "outlier")
EXTREME_KINDS = ("masked", "infinite", "large", "limits")  # each is only for some operators and types
ALL_KINDS = DATA_KINDS + EXTREME_KINDS
OWN_DATA = "user"


class Params(Mapping[str, Any]):
    """The parameters of an operator, frozen, and readable as attributes: `p.cin`.

    One that has its value in `implied` can be read, but is not listed, printed or saved.
    """

    __slots__ = ("__dict__", "_implied", "_memo")
    _implied: Mapping[str, Value]
    _memo: dict[object, Any]

    def __init__(self, values: Mapping[str, Value], implied: Mapping[str, Value] = {}) -> None:
        self.__dict__.update(values)
        _set_implied(self, implied)
        _set_memo(self, {})

    def __reduce__(self) -> tuple[Any, ...]:
        return Params, (vars(self), self._implied)

    @property
    def _listed(self) -> dict[str, Value]:
        if "listed" not in self._memo:
            implied = self._implied
            self._memo["listed"] = {
                n: v for n, v in vars(self).items() if n not in implied or implied[n] != v
            }
        return cast("dict[str, Value]", self._memo["listed"])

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
        if "hash" not in self._memo:
            self._memo["hash"] = hash(frozenset(self._listed.items()))
        return cast(int, self._memo["hash"])

    def __eq__(self, other: object) -> bool:
        return self._listed == other._listed if type(other) is Params else super().__eq__(other)

    def __repr__(self) -> str:
        return f"Params({self._listed})"

    def __str__(self) -> str:
        """As they are written on the command line."""
        return " ".join(f"{name}={format_value(value)}" for name, value in self._listed.items())

    def to_json(self) -> dict[str, Any]:
        return {name: list(v) if isinstance(v, tuple) else v for name, v in self._listed.items()}


_set_implied, _set_memo = vars(Params)["_implied"].__set__, vars(Params)["_memo"].__set__
# Where others keep what they derive from a Params. It is no attribute, since those are the parameters.
memo_of: Callable[[Params], dict[object, Any]] = operator.attrgetter("_memo")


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
    binary_only: bool = field(default=False, compare=False)  # the plain build does not run it
    entry: str | None = None  # tells apart several kernels of one operator
    variation: Variation = ORDINARY
    repetition: Repetition | None = None  # of its one earlier call
    is_unusual: bool = False  # the fuzzer has taken a parameter beyond its usual values

    @property
    def is_demanding(self) -> bool:
        """Whether a kernel may decline it, and still do all that it promises."""
        return self.is_unusual or self.variation.is_demanding

    def varied(self, variation: Variation, cores: int = 0) -> "Case":
        """With all of its calls made in that way. `cores` goes with a variation that has other cores."""
        usual = self.variation.usual_cores or self.cores
        cores = (cores or self.cores) if variation.usual_cores else usual
        earlier = tuple(each.varied(variation, cores) for each in self.earlier)
        return replace(self, variation=variation, cores=cores, earlier=earlier)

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
            | ({"variation": self.variation.to_json()} if self.variation != ORDINARY else {})
            | ({"repetition": str(self.repetition)} if self.repetition else {})
            | ({"entry": self.entry} if self.entry else {})
        )
