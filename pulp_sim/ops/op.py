"""An operator: its parameters, its shapes and its mathematics."""

import functools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pulp_sim.model.arrays import checked_tensor
from pulp_sim.model.case import ALL_KINDS, EXTREME_KINDS, Params, Value, memo_of
from pulp_sim.model.elements import DType, element_type, format_of, is_half, is_integer
from pulp_sim.model.values import Array, Shape
from pulp_sim.numerics import data as kinds
from pulp_sim.numerics.expected import Expected
from pulp_sim.numerics.extremes import at_limits, confined
from pulp_sim.ops.extremes import Extreme, Request
from pulp_sim.ops.measures import Measures
from pulp_sim.ops.param import DTYPE, Param
from pulp_sim.ops.step import Evaluation, Step
from pulp_sim.ops.tiled import tiling_overhead
from pulp_sim.support.blame import blaming
from pulp_sim.support.errors import Error, unknown

STEPS = ("forward", "weight_grad", "input_grad")
ELEMENT_LIMIT = 1 << 24  # of one tensor
WORK_LIMIT = 1 << 30  # arithmetic operations of one step
# Sparse data fills this share of the range of exact integers. A sum that rounds anyway gets only a few terms.
_EXACT_SHARE, _ROUNDED_TERMS = 0.85, 4
_WORK_OF_ROUNDS = 1 << 20
_LONG_SUM = 32  # past so many terms that round, the bound in bfloat16 begins to allow anything
_DOUBLE, _LONG = np.dtype(np.float64), np.dtype(np.longdouble)

Range = tuple[float, float]


class Sparse(NamedTuple):
    """How exact data in 16 bits keeps the sums short, for an operator whose results are never exact."""

    inputs: Collection[str]
    terms: Callable[[Params], int]  # of its longest sum
    absent: Mapping[str, float] = {}  # what stands for a missing term in an input, if 0 does not
    axes: Sequence[int] = ()  # that a long sum runs over. Only its first and last terms are always there.
    weight_terms: Callable[[Params], int] = lambda p: 0  # if the weight gradient's sums may be longer
    rework: Callable[[Params, dict[str, Array], int], None] | None = None  # changes a seed's inputs further


class Vectors(NamedTuple):
    inputs: dict[str, Array]
    expected: dict[str, Expected]


@dataclass(frozen=True, eq=False)
class Op:
    """`shapes(p)` gives each tensor's shape; a gradient such as dx has that of x. It raises Error for
    parameters that do not go together, unless `valid(p)` has already refused them."""

    is_built_in: ClassVar[bool] = False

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
    selectors: Collection[str] = ()  # inputs that are compared, not multiplied: no ties without `nearest`
    in_l2: Callable[[Params], Collection[str]] = lambda p: ()
    reshape_data: Mapping[str, Callable[[Array], Array]] = field(default_factory=dict)
    # What a pattern may say about the failing shapes, besides plain comparisons of parameters.
    conditions: Mapping[str, Callable[[Params], bool]] = field(default_factory=dict)
    exact_below: Mapping[str, int] = field(default_factory=dict)  # limits the exact data of these inputs
    # For the boundary shapes of `check`: each group lists alternatives, and every pair of two groups is run.
    boundaries: Sequence[Sequence[str]] = ()
    other_operations: Callable[[Params], int] = lambda p: 0  # besides MACs, such as the taps of a pool
    valid: Callable[[Params], bool] | None = None
    # The element types of the tensors that do not have the operator's own, by name.
    dtypes: Mapping[str, Any] | Callable[[Params], Mapping[str, Any]] = field(default_factory=dict)
    sparse: Sparse | None = None
    large: range | None = None  # the exponents of offsets and outliers, if the usual ones would hide a fault
    # The inputs whose memory an output may take with inplace=1. For a user's operator, None means all.
    overwritable: Collection[str] | None = None
    # The lowest and the highest value that these inputs can have.
    value_ranges: Mapping[str, Range] | Callable[[Params], Mapping[str, Range]] = field(default_factory=dict)
    extremes: Mapping[str, Extreme] = field(default_factory=dict)  # by kind of data

    def __post_init__(self) -> None:
        if not all(isinstance(param, Param) for param in self.params):
            raise Error(f"the parameters of {self.name} must be a list of Param")
        if not all(isinstance(step, Step) for step in self.steps.values()):
            raise Error(f"each step of {self.name} must be a Step")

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

    @property
    def defaults(self) -> Params:
        """Of every parameter that any kernel of a user can have."""
        return Params({p.name: p.parse(p.default) for p in self.params if not (p.built_in or p.is_extra)})

    def parse(self, given: Mapping[str, Any]) -> Params:
        """The given parameters and the defaults of the rest, checked."""
        values = {name: self.param(name).parse(value) for name, value in given.items()}
        values = {p.name: values[p.name] if p.name in values else p.parse(p.default) for p in self.params}
        return self.from_values(values)

    def from_values(self, values: Mapping[str, Value]) -> Params:
        """From a parsed value for each parameter. Raises Error if they do not go together."""
        params = Params(values, self._optional)
        for param in self._multiples:
            if not (divisor := values[param.multiple_of]) or params[param.name] % divisor:
                raise Error(
                    f"{param.name}={values[param.name]} is not a multiple of {param.multiple_of}={divisor}"
                )
        if self.valid:
            with blaming(f"`valid` of {self.name}", self.valid):
                if not self.valid(params):
                    raise Error(f"{params} is not a valid shape of {self.name}")
        measures = self._measures(params)
        if (count := measures.largest) > ELEMENT_LIMIT:
            name = next(name for name, shape in self.tensors(params).items() if math.prod(shape) == count)
            raise Error(f"{name} would have {count:,} elements, which is past the limit of {ELEMENT_LIMIT:,}")
        if (count := measures.operations) > WORK_LIMIT:
            raise Error(f"this shape takes {count:,} operations, which is past the limit of {WORK_LIMIT:,}")
        return params

    @functools.cached_property
    def _optional(self) -> dict[str, Value]:
        return {param.name: param.parse(param.default) for param in self.params if param.is_optional}

    @functools.cached_property
    def _multiples(self) -> list[Param]:
        return [param for param in self.params if param.multiple_of]

    def fitted(self, given: Mapping[str, Any]) -> Params:
        """As `parse`, but a size that has to be a multiple is raised to the next one."""
        values = dict(given)
        for param in self._multiples:
            size, divisor = (
                each.number(values.get(each.name, each.default))
                for each in (param, self.param(param.multiple_of))
            )
            values[param.name] = size + -size % max(1, divisor)
        return self.parse(values)

    def _measures(self, params: Params) -> Measures:
        memo = memo_of(params)
        measures: Measures = memo.get(self) or memo.setdefault(self, Measures(self, params))
        return measures

    def tensors(self, params: Params) -> dict[str, Shape]:
        return self._measures(params).tensors()

    def dtype(self, params: Params, name: str = "") -> DType:
        """Of a tensor or its gradient, or with no name the type that the operator computes in."""
        if name and self.dtypes:
            with blaming(f"`dtypes` of {self.name}"):
                named = self.dtypes(params) if callable(self.dtypes) else self.dtypes
                if given := named.get(name) or named.get(name.removeprefix("d")):
                    return element_type(given if isinstance(given, str) else np.dtype(given).name)
        elif self.dtypes and "dtype" not in vars(params):
            types = {self.dtype(params, each) for each in self.tensors(params)}
            if len(floats := [each for each in types if not is_integer(each)]) == 1:
                return floats[0]
        return element_type(vars(params).get("dtype", "float32"))

    def work(self, params: Params) -> int:
        """Roughly what a kernel has to do."""
        measures = self._measures(params)
        return measures.operations + measures.elements

    def size(self, params: Params) -> int:
        """The elements of all tensors, without their gradients."""
        return self._measures(params).elements

    def element_count(self, params: Params, step: str | None) -> int:
        """Of the inputs of a step or of all steps, and of y if that includes the forward step."""
        names = {name for each in self.step_names(step) for name in self.steps[each].inputs}
        names |= {"y"} if step in (None, "forward") else set()
        return sum(math.prod(shape) for name, shape in self.tensors(params).items() if name in names)

    @functools.cached_property
    def allows_ties(self) -> bool:
        return any(step.nearest for step in self.steps.values())

    @functools.cached_property
    def _only_moves_data(self) -> bool:
        return all(step.terms is None and step.bound is None for step in self.steps.values())

    def _most_terms(self, params: Params) -> int:
        memo = memo_of(params)
        if (self, "terms") not in memo:  # each input asks
            memo[self, "terms"] = max([step.terms_for(params) for step in self.steps.values()])
        return int(memo[self, "terms"])

    def may_have(self, kind: str, dtype: Any) -> bool:
        """Whether some cases of that type can have this extreme kind of data."""
        if kind == "limits":
            return bool(self.value_ranges or self.dtypes)
        return kind in self.extremes and (kind != "large" or dtype == "float16")

    def has_data(self, kind: str, params: Params, step: str) -> bool:
        if kind not in EXTREME_KINDS:
            return True
        if kind == "limits":
            return any(self._range_of(params, name) for name in self.steps[step].inputs)
        return self.may_have(kind, params.get("dtype")) and step in (self.extremes[kind].steps or STEPS)

    def _stated_range(self, params: Params, name: str) -> Range | None:
        with blaming(f"`value_ranges` of {self.name}"):
            ranges = self.value_ranges(params) if callable(self.value_ranges) else self.value_ranges
            if strays := ranges.keys() - {*self.input_names}:
                raise ValueError(f"it has an {unknown('input', min(strays), self.input_names)}")
            if name not in ranges:
                return None
            low, high = ranges[name]
            if is_integer(dtype := self.dtype(params, name)):
                limits = np.iinfo(dtype)
                low, high = math.ceil(max(low, limits.min)), math.floor(min(high, limits.max))
            if not low <= high:
                raise ValueError(f"the range of {name} holds no {dtype}")
            return low, high

    def _range_of(self, params: Params, name: str) -> Range | None:
        if stated := self._stated_range(params, name):
            return stated
        dtype = self.dtype(params, name)
        return (np.iinfo(dtype).min, np.iinfo(dtype).max) if is_integer(dtype) else None

    def within_domain(self, params: Params, name: str, values: Array) -> Array:
        """The values, changed so that this input can have them."""
        if reshape := self.reshape_data.get(name):
            with blaming(f"`reshape_data` of {self.name}", reshape):
                values = reshape(values).astype(values.dtype)
        stated = self._stated_range(params, name) if self.value_ranges else None
        return confined(values, *stated) if stated else values

    def _extreme_data(self, name: str, request: Request) -> Array | None:
        if request.kind == "limits":
            limits = self._range_of(request.params, name)
            return (
                at_limits(request.key, request.seed, request.shape, request.dtype, *limits)
                if limits
                else None
            )
        values = request.kind in self.extremes and self.extremes[request.kind].inputs.get(name)
        return values(request).astype(request.dtype) if values else None

    def data(self, params: Params, name: str, shape: Shape, mode: str, seed: int) -> Array:
        """One input. It is the same for every step and variant, and in every release."""
        if mode not in ALL_KINDS:
            raise Error(unknown("kind of data", str(mode), ALL_KINDS))
        key, dtype = f"{seed} {mode} {name} {'x'.join(map(str, shape))}", self.dtype(params, name)
        must_differ = name in self.selectors and not self.allows_ties
        extreme = (
            self._extreme_data(name, Request(params, mode, key, seed, shape, dtype))
            if mode in EXTREME_KINDS
            else None
        )
        if extreme is not None:
            values = extreme
        elif is_integer(dtype):
            values = kinds.integer_data(mode, key, name, seed, shape, dtype)
        elif mode in kinds.TRAINING_DATA and not must_differ:
            values = kinds.training_data(mode, key, name, seed, shape, dtype, self.large)
        elif name in self.selectors or self._only_moves_data:
            values = kinds.distinct_data(key, shape, dtype, whole=mode == "exact")
        elif mode == "exact":  # with room for one more term, which a kernel that accumulates adds
            terms = self._most_terms(params) + 1
            largest = self.exact_below.get(name)
            values = kinds.exact_data(key, shape, dtype, terms)
            values = values if largest is None else np.fmod(values, dtype.type(largest))
            if self.sparse and is_half(dtype):  # a term that is lost must not be a small one
                values = np.sign(values)
        else:
            values = kinds.real_data(key, shape, dtype)
        return self.within_domain(params, name, values) if self.reshape_data or self.value_ranges else values

    def sparse_rounds(self, params: Params, step: str) -> int:
        """How many consecutive seeds of exact data it takes for every term of a sum to have been there."""
        if not is_half(dtype := self.dtype(params)):
            return 1
        terms = self.sparse.terms(params) if self.sparse else self.steps[step].terms_for(params)
        if self.sparse and step == "weight_grad":
            terms = max(terms, self.sparse.weight_terms(params))
        is_exact = self.steps[step].exact and not self.sparse
        return max(
            1,
            math.ceil(terms / (_EXACT_SHARE * format_of(dtype).exact_up_to if is_exact else _ROUNDED_TERMS)),
        )

    def exact_rounds(self, params: Params, step: str) -> int:
        """How many of those to run. A large shape has many sums, so a few rounds try every place in one."""
        return min(self.sparse_rounds(params, step), max(2, _WORK_OF_ROUNDS // max(1, self.work(params))))

    def inputs(self, params: Params, step: str, mode: str, seed: int) -> dict[str, Array]:
        shapes = self.tensors(params)
        inputs = {
            n: self.data(params, n, shapes[n], mode, seed) for n in self.steps[step].inputs if n in shapes
        }
        if mode == "exact" and inputs and (rounds := self.sparse_rounds(params, step)) > 1:
            # One factor of each product is enough. It is dy if there is one, since db sums that alone.
            sparse = self.sparse or Sparse(["dy" if "dy" in inputs else next(iter(inputs))], len)
            axes = sparse.axes if rounds * _ROUNDED_TERMS > _LONG_SUM else ()
            for name in inputs.keys() & sparse.inputs:
                kept = kinds.kept_terms(str(shapes[name]), shapes[name], seed, rounds, axes)
                inputs[name] = np.where(
                    kept, inputs[name], inputs[name].dtype.type(sparse.absent.get(name, 0))
                )
            if sparse.rework:
                sparse.rework(params, inputs, seed)
        return inputs

    def checked_inputs(
        self,
        params: Params,
        steps: Sequence[str],
        arrays: Mapping[str, Array],
        *,
        may_be_infinite: bool = False,
    ) -> dict[str, Array]:
        """Of a user's arrays, those that the steps need. Raises Error if one is missing or does not fit."""
        shapes, found = self.tensors(params), {}
        for step in steps:
            for name in filter(shapes.__contains__, self.steps[step].inputs):
                if name not in arrays:
                    raise Error(
                        f"the inputs have no {name}, which {step} needs; they have: {' '.join(arrays)}"
                    )
                found[name] = checked_tensor(
                    name, arrays[name], shapes[name], self.dtype(params, name), may_be_infinite
                )
        return found

    def expected(
        self,
        params: Params,
        step_name: str,
        inputs: Mapping[str, Array],
        *,
        reproducible: bool = False,
        may_overflow: bool = True,
    ) -> dict[str, Expected]:
        """`reproducible` makes our own models sum in long double, where drawn data is exact in any order.

        With `may_overflow`, a derived bound allows anything after a sum that the type cannot hold.
        """
        return self._evaluation(params, step_name, inputs, reproducible).expected(
            self.dtype(params), may_overflow
        )

    def scale(self, params: Params, step: str, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """The magnitude of each output when each input is filled with its largest finite magnitude."""
        wide = {name: np.abs(values.astype(float)) for name, values in inputs.items()}
        filled = {
            name: np.full_like(each, each[np.isfinite(each)].max(initial=0)) for name, each in wide.items()
        }
        with np.errstate(all="ignore"):
            outputs = self._evaluation(params, step, filled, False).values()
        return {
            name: np.nan_to_num(np.abs(values).astype(float), posinf=0) for name, values in outputs.items()
        }

    def _evaluation(
        self, params: Params, step_name: str, inputs: Mapping[str, Array], reproducible: bool
    ) -> Evaluation:
        step, dtype = self.steps[step_name], self.dtype(params)
        shapes, is_long = self.tensors(params), dtype.itemsize > 4 or (reproducible and self.is_built_in)
        for each in inputs.values():
            is_long = is_long or each.itemsize > 4
        if self.dtypes:
            is_long = is_long or any(self.dtype(params, name).itemsize > 4 for name in shapes)
        wide_type = _LONG if is_long else _DOUBLE
        wide = {name: inputs[name].astype(wide_type) for name in step.inputs if name in inputs}
        dtype_of = functools.partial(self.dtype, params) if self.dtypes else lambda name: dtype
        title = f"{self.name} {step_name}"
        return Evaluation(title, step, params, wide, shapes, dtype_of, self.selectors, self.is_built_in)


class BuiltInOp(Op):
    """One of ours. Its kernel also comes in the 16-bit types, and kernels/bindings/ declares it."""

    is_built_in = True

    def work(self, params: Params) -> int:
        return super().work(params) * tiling_overhead(params)

    def __post_init__(self) -> None:
        super().__post_init__()
        if all(param.name != "dtype" for param in self.params):
            vars(self).update(params=(*self.params, DTYPE))
