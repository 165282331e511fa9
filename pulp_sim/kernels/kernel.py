"""An operator bound to C sources."""

import copy
import functools
import math
import numbers
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pulp_sim.build.sources import Build, Paths
from pulp_sim.kernels.bindings.entry_point import EntryPoint
from pulp_sim.model.arguments import Call, Settings
from pulp_sim.model.case import Case, Params, Value, format_value
from pulp_sim.model.elements import HALVES
from pulp_sim.model.values import Tolerance
from pulp_sim.ops.conditions import Condition
from pulp_sim.ops.layer import call_in_16_bits, in_16_bits
from pulp_sim.ops.op import Op
from pulp_sim.ops.registry import all_ops, find_op
from pulp_sim.ops.step import Binding
from pulp_sim.sim.cluster import build_with
from pulp_sim.support import loading
from pulp_sim.support.blame import blaming, mistake
from pulp_sim.support.errors import Error, Unsupported, unknown
from pulp_sim.support.files import KERNELS
from pulp_sim.support.validate import instance

_STEP_IN_A_NAME = {
    "weight_grad": re.compile(r"(weight|param|wgt|wg)s?_?grad|(^|_)(wg|wgrad)(_|$)", re.I),
    "input_grad": re.compile(r"grad|backward|(^|_)(ig|bw|bwd)(_|$)", re.I),
    "forward": re.compile(""),
}


class Origin(NamedTuple):
    """Where a kernel is defined in Python, so that a saved case can find it again."""

    files: tuple[str, ...]
    variable: str | None  # None if only its operator is defined there


class Kernel:
    """With no sources, the built-in kernel. Keywords named after steps replace the layer interface:
    `forward=lambda p, t: Call("mine", t.x, t.y, p.n)`. `entry` only replaces the name of the function."""

    def __init__(
        self,
        op: Op | str,
        build: Build | Paths = (),
        *,
        settings: Settings | None = None,
        accumulates: bool = False,
        rtol: float = 0.0,
        atol: float = 0.0,
        entry: str | None = None,
        **bindings: Binding,
    ) -> None:
        settings = instance("settings", settings or {}, Mapping, "a mapping of fields to values")
        self.op, self.settings, self.accumulates = find_op(op), dict(settings), accumulates
        self.given_tolerance = tolerance_of(rtol, atol)
        self.entry = instance("entry", entry, str | None, "the name of a C function")
        for step, binding in bindings.items():
            if step not in self.op.steps:
                raise Error(unknown(f"step of {self.op.name}", step, self.op.steps))
            if not callable(binding):
                raise Error(f"{step} must be a function of p and t that returns a Call, not {binding!r:.40}")
        self.own_bindings, self.given_build = bindings, build_with(build, None)
        if self.is_built_in and not isinstance(build, Build | tuple):  # as from a glob that found nothing
            raise Error("the list of sources is empty; leave it out to test the built-in kernel")
        self.origin: Origin | None = None
        self.title: str | None = None  # tells it from the operator's other kernels, where `entry` does not
        self.ranges: Mapping[str, Any] = {}  # of parameters, as `fuzz` takes them
        self.exclusions: Sequence[Condition] = ()
        self.only_steps: tuple[str, ...] | None = None
        if not loading.current.get():  # in an --ops file, the sources may still come from the command line
            self.build  # noqa: B018

    def changed(self, **attributes: Any) -> "Kernel":
        other = copy.copy(self)
        for derived in "build", "entry_points":
            vars(other).pop(derived, None)
        vars(other).update(attributes)
        return other

    def rebuilt(self, build: Build) -> "Kernel":
        """The same kernel from another build."""
        return self.changed(given_build=build)

    def for_isa(self, isa: str | None) -> "Kernel":
        return self if isa is None else self.rebuilt(build_with(self.given_build, isa))

    @property
    def is_built_in(self) -> bool:
        return not self.given_build.sources

    @property
    def can_be_saved(self) -> bool:
        return bool(self.origin) or (not self.own_bindings and all_ops().get(self.op.name) is self.op)

    @property
    def label(self) -> str | None:
        return self.entry or self.title

    @property
    def subject(self) -> str:
        """As in its cases."""
        return Case(self.op.name, Params({}), "", entry=self.label).subject

    @functools.cached_property
    def build(self) -> Build:
        if not self.is_built_in:
            return self.given_build
        if not self.op.sources:
            raise Error(f"{self.op.name} has no built-in kernel, so it needs sources")
        return self.given_build.with_sources(
            path for each in self.op.sources for path in sorted(KERNELS.glob(each))
        )

    def build_for(self, dtype: Any) -> Build:
        """The built-in kernels have a build for each 16-bit type."""
        return (
            self.build.with_flags(f"-DKERNELS_{dtype.upper()}")
            if self.is_built_in and dtype in HALVES
            else self.build
        )

    @functools.cached_property
    def entry_points(self) -> list[EntryPoint]:
        """What is known of `entry`, if it is a library's function with an interface of its own."""
        if not self.entry or self.own_bindings or self.is_built_in or not self.op.sources:
            return []
        from pulp_sim.kernels.bindings.trainlib import ENTRY_POINTS

        return [each for each in ENTRY_POINTS if each.op == self.op.name and each.matches(self.entry)]

    @property
    def fixed(self) -> Mapping[str, Value]:
        return self.entry_points[0].fixed if self.entry_points else {}

    @property
    def tolerance(self) -> Tolerance | None:
        return self.given_tolerance or (self.entry_points[0].tolerance if self.entry_points else None)

    def adds_in(self, step: str) -> bool:
        return (self.accumulates and step != "forward") or any(each.adds for each in self.entry_points)

    def has_output(self, name: str) -> bool:
        return all(name in each.outputs for each in self.entry_points if each.outputs)

    def knows(self, name: str) -> bool:
        """Whether the parameter means anything to these sources."""
        return self.is_built_in or not self.op.param(name).built_in

    def steps(self, wanted: str | None = None) -> list[str]:
        steps = self.op.step_names(wanted)
        if self.only_steps is not None:
            return [step for step in steps if step in self.only_steps]
        if self.entry_points:
            return [step for step in steps if any(each.step == step for each in self.entry_points)]
        bound = [step for step in steps if wanted or self._binding(step)]
        if self.entry and len(bound) > 1:  # one function computes one step
            return [
                next(
                    (s for s, name in _STEP_IN_A_NAME.items() if s in bound and name.search(self.entry)),
                    bound[0],
                )
            ]
        return bound

    def _binding(self, step: str) -> Binding | None:
        if self.own_bindings:
            return self.own_bindings.get(step)
        return (
            next((each.call for each in self.entry_points if each.step == step), None)
            or self.op.steps[step].call
        )

    def call(self, step: str, params: Params, tensors: Any) -> Call:
        """Raises Unsupported if the kernel has nothing for these parameters."""
        if not (binding := self._binding(step)):
            raise Unsupported(f"no C function is bound to {step}")
        for name, value in self.fixed.items():
            if params[name] != value:
                raise Unsupported(f"{self.entry} has only {name}={format_value(value)}")
        for param in () if self.is_built_in else self.op.params:
            if param.built_in and params[param.name] != param.default:
                raise Unsupported(f"only the built-in kernels have {param.name}={params[param.name]}")
        with blaming(f"the binding of {step}", binding):
            call = binding(params, tensors)
        if not isinstance(call, Call):
            raise self.mistake_in(step, Error(f"it must return a Call, not {call!r:.40}"))
        if self.op.sources and not self.own_bindings:
            if params["dtype"] in HALVES:
                return call_in_16_bits(call, self.entry or in_16_bits(call.function))
            if "fp16" in (self.entry or ""):
                raise Unsupported(f"{self.entry} is for 16-bit floats")
        return Call(self.entry, *call.args, team=call.team) if self.entry else call

    def mistake_in(self, step: str, error: Error) -> Error:
        """The error, as a mistake in the binding if that is the user's."""
        is_ours = self.op.sources and not self.own_bindings
        return error if is_ours else mistake(f"the binding of {step}", self._binding(step), error)


def tolerance_of(rtol: Any, atol: Any) -> Tolerance | None:
    for name, value in ("rtol", rtol), ("atol", atol):
        if not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
            raise Error(f"{name} must be a finite number of at least 0, not {value!r:.40}")
    return Tolerance(float(rtol), float(atol)) if rtol or atol else None


def given_parameters(params: Any, named: Mapping[str, Any]) -> dict[str, Any]:
    """An operator's parameters come as keywords, or in `params=` if a name is also that of an option."""
    if params is not None and not isinstance(params, Mapping):  # an operator may call a parameter `params`
        return {**named, "params": params}
    if twice := named.keys() & (params or {}).keys():
        raise Error(f"{min(twice)} is given twice")
    return {**(params or {}), **named}


def option_or_parameter(op: Op, given: dict[str, Any], name: str, value: Any) -> Any:
    """The value of a keyword that is one of our options, or None if it was moved into `given` as a parameter.

    `sum` has a parameter called `inputs`, and users' operators may have one called `data`.
    """
    if (
        value is None
        or callable(value)
        or isinstance(value, Mapping)
        or name not in (p.name for p in op.params)
    ):
        return value
    given[name] = value
    return None
