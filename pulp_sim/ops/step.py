"""One step of an operator, and the rule that turns its model into expected values with bounds."""

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Final, Literal

import numpy as np

from pulp_sim.model.arguments import Call
from pulp_sim.model.case import Params
from pulp_sim.model.elements import DType, format_of, is_half, is_integer
from pulp_sim.model.values import Array, Shape
from pulp_sim.numerics.bounds import rounding_bound, sums_exactly
from pulp_sim.numerics.expected import Expected
from pulp_sim.numerics.rounded import Rounded
from pulp_sim.support.blame import blaming, mistake
from pulp_sim.support.errors import Error, unknown

DERIVED: Final = "derived"

Model = Callable[..., Mapping[str, Any]]
Binding = Callable[[Params, Any], Call]
Bound = Model | Literal["derived"]


@dataclass(frozen=True)
class Step:
    """`model(p, x, w, ...)` names its inputs, and returns its outputs by name.

    An output that sums `terms` products gets the rounding bound of such a sum, and must be exact on exact
    data unless `exact` is false. `magnitude` is the model with every term made positive; by default it is the
    model itself, on absolute values. Other mathematics gives its own `bound`, or has it "derived" from the
    model. With neither `terms` nor `bound`, the step only moves data, and is compared bit for bit. If its one
    output has several right answers, `nearest(p, actual, slack, x, ...)` gives the Expected that is closest
    to a kernel's.
    """

    model: Model
    call: Binding | None = None  # of a user's operator
    terms: int | Callable[[Params], int] | None = None
    exact: bool = True
    magnitude: Model | None = None
    bound: Bound | None = None
    nearest: Callable[..., Expected] | None = None
    half_bound: Bound | None = None  # for 16-bit floats, where a count of all terms would allow anything

    def __post_init__(self) -> None:
        if not callable(self.model):
            raise Error(f"the model of a Step must be a function, not {self.model!r:.40}")
        if isinstance(self.bound, str) and self.bound != DERIVED:
            raise Error(unknown("bound", self.bound, [DERIVED]))

    @functools.cached_property
    def inputs(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.model).parameters)[1:]

    def terms_for(self, params: Params) -> int:
        if not callable(self.terms):
            return self.terms or 0
        with blaming("the terms of a step", self.terms):
            return int(self.terms(params))


@dataclass
class Evaluation:
    """A step on one set of inputs, which have been widened.

    The bound of a sum costs a second run of the model. That is put off until it is needed, unless the model
    is the user's, whose mistakes should show whatever the kernel does.
    """

    title: str
    step: Step
    params: Params
    inputs: Mapping[str, Array]
    shapes: Mapping[str, Shape]
    dtype_of: Callable[[str], DType]
    selectors: Collection[str]
    is_built_in: bool
    _magnitudes: dict[str, Array] | None = None

    def expected(self, dtype: DType, may_overflow: bool) -> dict[str, Expected]:
        """`dtype` is the type that the operator computes in."""
        step = self.step
        bound = step.half_bound if step.half_bound and is_half(dtype) else step.bound
        expected = self._derived(dtype, may_overflow) if isinstance(bound, str) else self._bounded(bound)
        if choose := step.nearest:
            arguments = self.params, [self.inputs.get(name) for name in step.inputs]
            nearest = functools.partial(_nearest, choose, *arguments)
            for each in expected.values():
                each.nearest = nearest
        return expected

    def values(self) -> dict[str, Array]:
        """Of the model alone, whatever the outputs' types can hold."""
        if self.step.bound == DERIVED or self.step.half_bound == DERIVED:
            return {name: each.values for name, each in self._derived(np.dtype(float), False).items()}
        return self._evaluate(self.step.model, self.inputs)

    def _evaluate(self, model: Model, values: Mapping[str, Any]) -> dict[str, Any]:
        with blaming(f"the model of {self.title}", model):
            outputs = model(self.params, *map(values.get, self.step.inputs))
            if not isinstance(outputs, (dict, Mapping)):
                raise self._wrong(model, "it must return its outputs by name, as in {'y': ...}")
            return {name: self._shaped(model, name, value) for name, value in outputs.items()}

    def _wrong(self, model: Model, text: str) -> Error:
        return mistake(f"the model of {self.title}", model, Error(text))

    def _shaped(self, model: Model, name: str, given: Any) -> Any:
        if type(given) is np.ndarray and given.shape == self.shapes.get(name) and given.dtype.kind == "f":
            return given
        values = given if isinstance(given, Rounded) else np.asarray(given)
        if (shape := self.shapes.get(name)) is None:
            raise self._wrong(model, f"it returns an {unknown('tensor', str(name), self.shapes)}")
        if isinstance(values, np.ndarray) and values.dtype.kind not in "biuf":
            if any(isinstance(each, Rounded) for each in values.flat):
                raise self._wrong(
                    model,
                    f"{name} comes from a function, such as np.where, for which no bound can be derived",
                )
            raise self._wrong(model, f"it returns {given!r:.40} for {name}, and not numbers")
        if values.shape != shape and not values.size == np.prod(shape) == 1:
            raise self._wrong(model, f"it returns {name} with the shape {values.shape}, not {shape}")
        return values.reshape(shape)

    def _derived(self, dtype: DType, may_overflow: bool) -> dict[str, Expected]:
        form = format_of(dtype) if may_overflow else replace(format_of(dtype), has_any_range=True)
        exact = {name: Rounded(values, 0.0, form) for name, values in self.inputs.items()}
        with np.errstate(all="ignore"):
            outputs = self._evaluate(self.step.model, exact)
        if plain := [name for name, each in outputs.items() if not isinstance(each, Rounded)]:
            raise self._wrong(
                self.step.model, f"{plain[0]} is not computed from the inputs, so it has no bound"
            )
        return {name: self._stored(name, each) for name, each in outputs.items()}

    def _stored(self, name: str, result: Rounded) -> Expected:
        """With the rounding of the result, for a kernel that computes in a wider type."""
        dtype = self.dtype_of(name)
        form = result.form if is_integer(dtype) else format_of(dtype)
        rounding = form.unit * np.abs(result.value) + form.smallest * (form.digits != result.form.digits)
        return Expected(result.value, np.nan_to_num(result.error, nan=np.inf, posinf=np.inf) + rounding)

    def _bounded(self, bound: Model | None) -> dict[str, Expected]:
        step, expected = self.step, {}
        outputs, terms = self._evaluate(step.model, self.inputs), 0 if bound else step.terms_for(self.params)
        for name, values in outputs.items():
            if is_integer(self.dtype_of(name)):
                expected[name] = self._integers(name, values)
            elif terms:
                of_sum = functools.partial(self._bound_of_sum, name, values, terms)
                expected[name] = Expected(values, of_sum if self.is_built_in else of_sum())
            else:
                expected[name] = Expected(values, None if step.terms is None else 0.0)
        if bound:
            bounds = self._evaluate(bound, self.inputs)
            if missing := outputs.keys() - bounds.keys():
                raise self._wrong(bound, f"it gives no bound for {min(missing)}")
            return {name: Expected(values, bounds[name]) for name, values in outputs.items()}
        return expected

    def _integers(self, name: str, values: Array) -> Expected:
        limits = np.iinfo(dtype := self.dtype_of(name))
        if (
            wrong := values[(values != np.rint(values)) | (values < limits.min) | (values > limits.max)]
        ).size:
            raise self._wrong(self.step.model, f"{name} is {dtype}, which cannot hold {wrong[0]}")
        return Expected(values.astype(np.longdouble if dtype.itemsize == 8 else float), 0.0)

    def _magnitude(self, name: str) -> Array:
        if self._magnitudes is None:
            positive = {key: v if key in self.selectors else np.abs(v) for key, v in self.inputs.items()}
            self._magnitudes = self._evaluate(self.step.magnitude or self.step.model, positive)
        return self._magnitudes[name]

    def _is_whole(self, dtype: DType) -> bool:
        for name, factor in self.inputs.items():
            is_only_compared = name in self.selectors and is_half(dtype)
            if not is_only_compared and np.count_nonzero(factor != np.rint(factor)):
                return False
        return self.step.exact

    def _bound_of_sum(self, name: str, values: Array, terms: int) -> Array | float:
        magnitude, dtype = self._magnitude(name), self.dtype_of(name)
        if not self.is_built_in and (np.abs(values) > magnitude * (1 + 1e-9)).any():
            raise self._wrong(
                self.step.model, "it subtracts, so its step needs a `magnitude`: the model with plus signs"
            )
        whole = self._is_whole(dtype)
        if whole and not is_half(dtype) and magnitude.max(initial=0) <= 1 << 24:
            return 0.0
        bound = rounding_bound(terms + 1, magnitude, dtype)
        if whole and is_half(dtype):
            return np.where(sums_exactly(values, magnitude, dtype), 0.0, bound)
        return bound


def _nearest(
    choose: Callable[..., Expected], params: Params, inputs: list[Any], actual: Array, slack: Array | float
) -> Expected:
    return choose(params, actual, slack, *inputs)
