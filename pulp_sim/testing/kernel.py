"""An operator bound to C sources."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

from pulp_sim.build.sources import Build, Paths
from pulp_sim.model.arguments import Settings
from pulp_sim.model.numerics import Tolerance
from pulp_sim.ops.op import Binding, Op
from pulp_sim.ops.registry import all_ops, find_op
from pulp_sim.sim.cluster import build_with
from pulp_sim.support.errors import Error, Unsupported, unknown
from pulp_sim.support.files import KERNELS
from pulp_sim.support.validate import instance


class Kernel:
    """With no sources, the built-in kernel. Keywords named after steps replace the layer interface:
    `forward=lambda p, t: Call("mine", t.x, t.y, p.n)`."""

    def __init__(
        self,
        op: Op | str,
        build: Build | Paths = (),
        *,
        settings: Settings | None = None,
        accumulates: bool = False,
        rtol: float = 0.0,
        atol: float = 0.0,
        **bindings: Binding,
    ) -> None:
        settings = instance("settings", settings or {}, Mapping, "a mapping of fields to values")
        self.op, self.settings, self.accumulates = find_op(op), dict(settings), accumulates
        self.tolerance = _tolerance(rtol, atol)
        for step, binding in bindings.items():
            if step not in self.op.steps:
                raise Error(unknown(f"step of {self.op.name}", step, self.op.steps))
            if not callable(binding):
                raise Error(f"{step} must be a function of p and t that returns a Call, not {binding!r:.40}")
        self.given_build = build_with(build, None)
        self.is_built_in = not self.given_build.sources
        if self.is_built_in and not self.op.sources:
            raise Error(f"{self.op.name} has no built-in kernel, so it needs sources")
        own = [path for pattern in self.op.sources for path in sorted(KERNELS.glob(pattern))]
        self.build = self.given_build.with_sources(own) if self.is_built_in else self.given_build
        self.can_be_saved = not bindings and all_ops().get(self.op.name) is self.op
        self._bindings = bindings or {name: step.call for name, step in self.op.steps.items() if step.call}

    def steps(self, wanted: str | None = None) -> list[str]:
        return [step for step in self.op.step_names(wanted) if wanted or step in self._bindings]

    def binding(self, step: str) -> Binding:
        if step not in self._bindings:
            raise Unsupported(f"no C function is bound to {step}")
        return self._bindings[step]

    def rebuilt(self, build: Build) -> "Kernel":
        """The same kernel from another build."""
        bindings = {} if self.can_be_saved else self._bindings
        rtol, atol = self.tolerance or Tolerance()
        return Kernel(
            self.op,
            build,
            settings=self.settings,
            accumulates=self.accumulates,
            rtol=rtol,
            atol=atol,
            **bindings,
        )

    def for_isa(self, isa: str | None) -> "Kernel":
        return self if isa is None else self.rebuilt(build_with(self.given_build, isa))

    def knows(self, name: str) -> bool:
        """Whether the parameter means anything to these sources."""
        return self.is_built_in or not self.op.param(name).built_in


def _tolerance(rtol: Any, atol: Any) -> Tolerance | None:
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
