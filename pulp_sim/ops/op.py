"""An operator: its shapes, its mathematics, and how its kernels are called."""

import functools
import inspect
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from pulp_sim.model import data as kinds
from pulp_sim.model import numerics
from pulp_sim.model.arguments import Call, unmasked
from pulp_sim.model.case import DATA_KINDS, Params, Value
from pulp_sim.model.numerics import Array, Expected, Shape
from pulp_sim.ops.param import Param
from pulp_sim.support.errors import Error, unknown

STEPS = ("forward", "weight_grad", "input_grad")
ELEMENT_LIMIT = 1 << 24  # of one tensor
WORK_LIMIT = 1 << 30  # arithmetic operations of one step

Model = Callable[..., Mapping[str, Any]]
Binding = Callable[[Params, Any], Call]


@dataclass(frozen=True)
class Step:
    """One step of an operator. `model(p, x, w, ...)` names its inputs, and returns its outputs by name.

    An output that sums `terms` products gets the rounding bound of such a sum, and must be exact on exact
    data unless `exact` is false. `magnitude` is the model with every term made positive; by default it is the
    model itself, on absolute values. Other mathematics gives its own `bound`. With neither `terms` nor
    `bound`, the step only moves data, and is compared bit for bit. If its one output has several right
    answers, `nearest(p, actual, slack, x, ...)` gives the Expected that is closest to a kernel's.
    """

    model: Model
    call: Binding | None = None
    terms: int | Callable[[Params], int] | None = None
    exact: bool = True
    magnitude: Model | None = None
    bound: Model | None = None
    nearest: Callable[..., Expected] | None = None

    @functools.cached_property
    def inputs(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.model).parameters)[1:]

    def terms_for(self, params: Params) -> int:
        return self.terms(params) if callable(self.terms) else self.terms or 0


class Vectors(NamedTuple):
    inputs: dict[str, Array]
    expected: dict[str, Expected]


@dataclass(frozen=True, eq=False)
class Op:
    """`shapes(p)` gives each tensor's shape; a gradient such as dx has that of x. It raises Error for
    parameters that do not go together."""

    name: str
    params: Sequence[Param]
    shapes: Callable[[Params], Mapping[str, int | Shape]]
    forward: Step | None = None
    weight_grad: Step | None = None
    input_grad: Step | None = None
    macs: Callable[[Params], int] = lambda p: 0
    summary: str = ""
    presets: Sequence[str] = ()  # the first is small, and boundary shapes start from it
    typical: Sequence[str] = ()  # values that go together in real use, which kernels have special paths for
    variants: Sequence[str] = ("",)  # ways to compute one shape
    sources: Sequence[str] = ()  # of the built-in kernel, in c_kernels/
    selectors: Collection[str] = ()  # inputs that are compared, not multiplied: no ties without `nearest`
    in_l2: Callable[[Params], Collection[str]] = lambda p: ()
    reshape_data: Mapping[str, Callable[[Array], Array]] = field(default_factory=dict)
    # What a pattern may say about the failing shapes, besides plain comparisons of parameters.
    conditions: Mapping[str, Callable[[Params], bool]] = field(default_factory=dict)
    exact_below: Mapping[str, int] = field(default_factory=dict)  # limits the exact data of these inputs
    # For the boundary shapes of `check`: each group lists alternatives, and every pair of two groups is run.
    boundaries: Sequence[Sequence[str]] = ()
    other_operations: Callable[[Params], int] = lambda p: 0  # besides MACs, such as the taps of a pool

    @functools.cached_property
    def steps(self) -> dict[str, Step]:
        return {name: step for name in STEPS if (step := getattr(self, name))}

    @functools.cached_property
    def input_names(self) -> list[str]:
        """The tensors that any step may read, and their gradients. Some shapes lack some of them."""
        return [
            f"{prefix}{name}" for step in self.steps.values() for name in step.inputs for prefix in ("", "d")
        ]

    def step_names(self, wanted: str | None) -> list[str]:
        if wanted is not None and wanted not in self.steps:
            raise Error(unknown(f"step of {self.name}", str(wanted), self.steps))
        return [wanted] if wanted else list(self.steps)

    @functools.cached_property
    def _params_by_name(self) -> dict[str, Param]:
        return {param.name: param for param in self.params}

    def param(self, name: str) -> Param:
        if name not in self._params_by_name:
            raise Error(unknown(f"parameter of {self.name}", name, self._params_by_name))
        return self._params_by_name[name]

    def parse(self, given: Mapping[str, Any]) -> Params:
        """The given parameters and the defaults of the rest, checked."""
        values = {name: self.param(name).parse(value) for name, value in given.items()}
        values = {p.name: values[p.name] if p.name in values else p.parse(p.default) for p in self.params}
        return self.from_values(values)

    def from_values(self, values: Mapping[str, Value]) -> Params:
        """From a parsed value for each parameter. Raises Error if they do not go together."""
        params = Params(values, [p.name for p in self.params if p.built_in and values[p.name] == p.default])
        shapes = self.tensors(params)
        if (count := max(map(math.prod, shapes.values()), default=0)) > ELEMENT_LIMIT:
            name = next(name for name, shape in shapes.items() if math.prod(shape) == count)
            raise Error(f"{name} would have {count:,} elements, which is past the limit of {ELEMENT_LIMIT:,}")
        if (count := self.macs(params) + self.other_operations(params)) > WORK_LIMIT:
            raise Error(f"this shape takes {count:,} operations, which is past the limit of {WORK_LIMIT:,}")
        return params

    def tensors(self, params: Params) -> dict[str, Shape]:
        return _tensors(self, params)

    def dtype(self, params: Params) -> np.dtype[Any]:
        return np.dtype(str(params.get("dtype", "float32")))

    def work(self, params: Params) -> int:
        """Roughly what a kernel has to do."""
        return (
            self.macs(params)
            + self.other_operations(params)
            + sum(map(math.prod, self.tensors(params).values())) // 2
        )

    def element_count(self, params: Params, step: str | None) -> int:
        """Of the inputs of a step or of all steps, and of y if that includes the forward step."""
        names = {name for each in self.step_names(step) for name in self.steps[each].inputs}
        names |= {"y"} if step in (None, "forward") else set()
        return sum(math.prod(shape) for name, shape in self.tensors(params).items() if name in names)

    def data(self, params: Params, name: str, shape: Shape, mode: str, seed: int) -> Array:
        """One input. It is the same for every step and variant, and in every release."""
        if mode not in DATA_KINDS:
            raise Error(unknown("kind of data", str(mode), DATA_KINDS))
        key, dtype = f"{seed} {mode} {name} {'x'.join(map(str, shape))}", self.dtype(params)
        steps = self.steps.values()
        must_differ = name in self.selectors and not any(step.nearest for step in steps)
        if mode in kinds.TRAINING_DATA and not must_differ:
            values = kinds.training_data(mode, key, name, seed, shape, dtype)
        elif name in self.selectors or all(step.terms is None and step.bound is None for step in steps):
            values = kinds.distinct_data(key, shape, dtype, whole=mode == "exact")
        elif mode == "exact":  # with room for one more term, which a kernel that accumulates adds
            values = kinds.exact_data(key, shape, dtype, max(step.terms_for(params) for step in steps) + 1)
            values = np.fmod(values, self.exact_below[name]) if name in self.exact_below else values
        else:
            values = kinds.real_data(key, shape, dtype)
        return self.reshape_data[name](values).astype(dtype) if name in self.reshape_data else values

    def inputs(self, params: Params, step: str, mode: str, seed: int) -> dict[str, Array]:
        shapes = self.tensors(params)
        return {
            n: self.data(params, n, shapes[n], mode, seed) for n in self.steps[step].inputs if n in shapes
        }

    def checked_inputs(
        self, params: Params, steps: Sequence[str], arrays: Mapping[str, Array]
    ) -> dict[str, Array]:
        """Of a user's arrays, those that the steps need. Raises Error if one is missing or does not fit."""
        shapes, found = self.tensors(params), {}
        for step in steps:
            for name in filter(shapes.__contains__, self.steps[step].inputs):
                if name not in arrays:
                    raise Error(
                        f"the inputs have no {name}, which {step} needs; they have: {' '.join(arrays)}"
                    )
                found[name] = checked_tensor(name, arrays[name], shapes[name], self.dtype(params))
        return found

    def expected(
        self, params: Params, step_name: str, inputs: Mapping[str, Array], *, reproducible: bool = False
    ) -> dict[str, Expected]:
        """`reproducible` sums in long double, where generated data is exact in any order."""
        step, dtype, shapes = self.steps[step_name], self.dtype(params), self.tensors(params)
        precision = np.longdouble if reproducible or dtype == np.float64 else np.float64
        wide = {name: inputs[name].astype(precision) for name in step.inputs if name in inputs}

        def evaluate(model: Model, values: Mapping[str, Array]) -> dict[str, Array]:
            outputs = model(params, *(values.get(name) for name in step.inputs))
            if not isinstance(outputs, Mapping):
                raise Error(f"the model of {self.name} must return its outputs by name, as in {{'y': ...}}")
            return {name: _shaped(name, np.asarray(value), shapes) for name, value in outputs.items()}

        expected = self._bounded(params, step, wide, evaluate)
        if choose := step.nearest:
            given = [wide.get(name) for name in step.inputs]
            return {
                name: replace(each, nearest=lambda actual, slack: choose(params, actual, slack, *given))
                for name, each in expected.items()
            }
        return expected

    def _bounded(
        self,
        params: Params,
        step: Step,
        wide: Mapping[str, Array],
        evaluate: Callable[[Model, Mapping[str, Array]], dict[str, Array]],
    ) -> dict[str, Expected]:
        outputs, dtype = evaluate(step.model, wide), self.dtype(params)
        if step.bound:
            bounds = evaluate(step.bound, wide)
            return {name: Expected(values, bounds[name]) for name, values in outputs.items()}
        if not (terms := step.terms_for(params)):
            return {
                name: Expected(values, None if step.terms is None else 0.0)
                for name, values in outputs.items()
            }
        positive = {
            name: values if name in self.selectors else np.abs(values) for name, values in wide.items()
        }
        whole = step.exact and all((values == np.rint(values)).all() for values in wide.values())
        expected = {}
        for name, magnitude in evaluate(step.magnitude or step.model, positive).items():
            if (np.abs(outputs[name]) > magnitude * (1 + 1e-9)).any():
                raise Error(
                    f"{self.name} subtracts, so its step needs a `magnitude`: the model with plus signs"
                )
            exact = whole and magnitude.max(initial=0) <= 1 << 24
            bound = 0.0 if exact else numerics.rounding_bound(terms + 1, magnitude, dtype)
            expected[name] = Expected(outputs[name], bound)
        return expected


@functools.lru_cache(64)  # one case asks several times
def _tensors(op: Op, params: Params) -> dict[str, Shape]:
    shapes = {name: (s,) if isinstance(s, int) else tuple(s) for name, s in op.shapes(params).items()}
    return shapes | {f"d{name}": shape for name, shape in shapes.items()}


def checked_tensor(name: str, given: Any, shape: Shape, dtype: np.dtype[Any]) -> Array:
    array = unmasked(given, name)
    if array.dtype.newbyteorder("=") != dtype:
        raise Error(f"{name} is {array.dtype}, and must be {dtype}")
    if array.shape != shape:
        raise Error(f"{name} has the shape {array.shape}, and must have {shape}")
    if not np.isfinite(array).all():
        raise Error(f"{name} holds NaN or infinity")
    return np.ascontiguousarray(array, dtype)


def _shaped(name: str, values: Array, shapes: Mapping[str, Shape]) -> Array:
    if name not in shapes:
        raise Error(f"the model returns an {unknown('tensor', name, shapes)}")
    if values.shape != shapes[name] and not values.size == math.prod(shapes[name]) == 1:
        raise Error(f"the model returns {name} with the shape {values.shape}, not {shapes[name]}")
    return values.reshape(shapes[name])
