"""Finds the kernel for a step of a layer: the user's if they have one, and otherwise the built-in one."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from pulp_sim.build.sources import Build
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.kernels.kernel import Kernel
from pulp_sim.kernels.resolve import present_in, resolved
from pulp_sim.model.elements import HALVES
from pulp_sim.model.engine import Engine
from pulp_sim.model.target import Target
from pulp_sim.network.layer import Declined, Form
from pulp_sim.network.work import Work
from pulp_sim.ops.op import Op
from pulp_sim.ops.registry import find_op
from pulp_sim.sim.cluster import build_with
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.sim.run.driver import Programs
from pulp_sim.support.errors import Error, Unsupported


class Library:
    def __init__(
        self,
        kernels: Any,
        target: Target,
        isa: str | None,
        checks: bool,
        engine: Engine,
        *,
        is_for_c: bool = False,
    ) -> None:
        """`kernels` is None, sources, a Build, or Kernels, alone or in a list with sources."""
        given = list(kernels) if isinstance(kernels, list | tuple) else [] if kernels is None else [kernels]
        if kernels is not None and not given:
            raise Error("kernels is empty; leave it out to use the built-in kernels")
        self._bound = [each.for_isa(isa).on(target) for each in given if isinstance(each, Kernel)]
        plain = [build_with(each, isa).on(target) for each in given if isinstance(each, Build)]
        if paths := [each for each in given if not isinstance(each, Kernel | Build)]:
            if not all(isinstance(path, str | os.PathLike) for path in paths):
                raise Error(f"kernels must be paths, a Build or Kernels, not {kernels!r:.60}")
            plain.append(build_with(paths, isa).on(target))
        builds = [*plain, *(kernel.given_build for kernel in self._bound)]
        # A Build with no sources only chooses the compiler and the flags of the built-in kernels.
        self._built_in = next((build for build in plain if not build.sources), None)
        self._programs = [Programs(build, target.cores) for build in plain if build.sources]
        self._isa = isa or next((build.isa for build in builds), target.isa or None)
        self.target, self._observing, self.engine = target, Observing(checks), engine
        self.is_for_c = is_for_c  # whether its calls are made by a program, with no Python around them
        self._found: dict[object, list[Kernel]] = {}
        self._runners: dict[object, CaseRunner] = {}
        self._works: dict[object, list[Work]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_found": {}, "_runners": {}, "_works": {}}

    def _own(self, op: Op, step: str, dtype: str) -> list[Kernel]:
        if (key := (op.name, step, dtype)) not in self._found:
            cores, given = self.target.cores, {"dtype": dtype}
            found = resolved([kernel for kernel in self._bound if kernel.op is op], cores, given, step)
            for programs in self._programs:
                found += present_in(Kernel(op, programs.build), programs.functions, given, step)
            self._found[key] = [kernel for kernel in found if kernel.steps(step)]
        return self._found[key]

    def built_in(self, dtype: str) -> Build:
        """How our kernels are built. Only xgap9 has 16-bit arithmetic, so it is the default for that."""
        return self._built_in or Build(isa=self._isa or ("xgap9" if dtype in HALVES else None))

    def has_own(self, form: Form, dtype: str) -> bool:
        return bool(self._own(find_op(form.op), "forward", dtype))

    def works(self, forms: Sequence[Form], step: str, dtype: str) -> list[Work]:
        """The kernels that can compute the step: the user's, and then ours. Each has the best form first."""
        key = tuple((form.op, *form.params.items()) for form in forms), step, dtype
        if key not in self._works:
            best, *others = self._supported(forms, step, dtype)
            self._works[key] = [best, *(each for each in others if {*each.outputs} >= {*best.outputs})]
        return self._works[key]

    def _runner(self, kernel: Kernel) -> CaseRunner:
        key = (kernel.op, kernel.build) if kernel.is_built_in and not kernel.own_bindings else kernel
        if key not in self._runners:
            self._runners[key] = CaseRunner(kernel, self.target, self._observing, engine=self.engine)
        return self._runners[key]

    def _supported(self, forms: Sequence[Form], step: str, dtype: str) -> Iterator[Work]:
        try:
            shapes = [(op := find_op(form.op), op.parse({**form.params, "dtype": dtype})) for form in forms]
        except Error as error:
            raise Declined(str(error)) from None
        reasons: list[str] = []
        for op, params in shapes:
            for kernel in self._own(op, step, dtype):
                try:
                    work = Work(self._runner(kernel), params, step)
                    work.program_for((bound := work.bound(work.runner.free_l1)).call)
                    if self.is_for_c and not bound.takes_tensors_as_they_lie(work.outputs):
                        raise Unsupported(
                            f"{bound.call.function} takes data in a form that the program lacks"
                        )
                    if not all(map(kernel.has_output, ("dx", "db"))):
                        raise Unsupported(f"{kernel.entry} computes only one of the gradients")
                    reasons.append("its tensors do not fit")  # if ours is used after all
                    yield work
                except Unsupported as reason:
                    reasons.append(str(reason))
        for op, params in shapes:
            lacking = f"{step} for it" if self._own(op, "forward", dtype) else op.name
            why = next(iter(reasons), f"the library has no {lacking}")
            has_library = self._programs or self._bound
            yield Work(
                self._runner(Kernel(op, self.built_in(dtype))), params, step, why if has_library else None
            )
