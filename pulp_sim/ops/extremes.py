"""How an operator says which extreme kinds of data it has a right answer for."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from pulp_sim.model.case import Params
from pulp_sim.model.elements import DType
from pulp_sim.model.values import Array, Shape
from pulp_sim.numerics import extremes


class Request(NamedTuple):
    """For the values of one input."""

    params: Params
    kind: str
    key: str
    seed: int
    shape: Shape
    dtype: DType

    @property
    def mask(self) -> float:
        return extremes.mask_for(self.seed, self.dtype, is_infinite=self.kind == "infinite")


Values = Callable[[Request], Array]


class Extreme(NamedTuple):
    inputs: Mapping[str, Values]  # the others get real data
    steps: Collection[str] = ()  # if it is not for all


def logits(request: Request) -> Array:
    return extremes.masked(request.key, request.seed, request.shape, request.mask)


def saturating(request: Request) -> Array:
    return extremes.saturating(request.key, request.seed, request.shape, request.mask)


def large_squares(request: Request) -> Array:
    return extremes.large_squares(request.key, request.seed, request.shape)


def large_terms(request: Request) -> Array:
    return extremes.large_terms(request.key, request.seed, request.shape)


def masks(inputs: Mapping[str, Values], *, infinite_in: Collection[str] = ()) -> dict[str, Extreme]:
    """Both kinds. With infinities, PyTorch gives NaN in the steps that `infinite_in` leaves out."""
    return {"masked": Extreme(inputs), "infinite": Extreme(inputs, infinite_in)}
