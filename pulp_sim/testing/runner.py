"""Runs one case of a kernel and judges its outputs."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from pulp_sim.build.objects import Object
from pulp_sim.model.arguments import Buffer, Call, In, InOut, Out
from pulp_sim.model.case import DATA_MODES, Case, Params
from pulp_sim.model.finding import Finding, Kind
from pulp_sim.model.numerics import Array, Expected, rounding_bound
from pulp_sim.model.result import Result
from pulp_sim.model.target import Target
from pulp_sim.ops.op import Vectors
from pulp_sim.sim.driver import MAX_INSTRUCTIONS, Driver, Programs, entry_of
from pulp_sim.sim.launch import Invocation
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.support.errors import DoesNotFit, Error, Unsupported
from pulp_sim.support.validate import instance
from pulp_sim.testing.kernel import Kernel
from pulp_sim.testing.tensors import Tensors

_ROOM_FOR_STRUCTS = 512
# A small case must not cost seconds when it hangs, yet the most naive kernel must get through a large one.
_BUDGET_BASE, _BUDGET_PER_UNIT_OF_WORK = 3_000_000, 20_000


class CaseRunner:
    """A kernel on a cluster, ready for any number of cases."""

    def __init__(
        self,
        kernel: Kernel,
        target: Target,
        observing: Observing,
        max_instructions: int | None = None,
        objects: list[Object] | None = None,
    ) -> None:
        self.kernel, self.target, self.max_instructions = kernel, target, max_instructions
        self.programs, self.driver = Programs(kernel.build, target.cores, objects), Driver(target, observing)
        self.stored: dict[str, Vectors] = {}  # by step, to be used instead of drawn data
        stacks = target.master_stack + (target.cores - 1) * target.worker_stack
        self._free_l1 = target.l1 - stacks - _ROOM_FOR_STRUCTS

    def link_for(self, cases: Iterable[Case]) -> dict[str, str]:
        """Build now what these cases will need, so that neither a stopwatch nor a worker meets a compiler.

        Gives the steps that have no entry point, with the reason.
        """
        choices = [param.name for param in self.kernel.op.params if isinstance(param.default, str)]
        tried, linked, missing = set(), set(), {}
        for case in cases:
            # Only the step and such parameters may pick another entry point.
            if (way := (case.step, *(case.params[name] for name in choices))) in tried:
                continue
            try:
                call = self.call_for(case)
                tried.add(way)
                self.programs[entry_of(call, self.kernel.settings)]
                linked.add(case.step)
            except Unsupported as reason:
                missing[case.step] = str(reason)
            except DoesNotFit:
                continue
        return {step: reason for step, reason in missing.items() if step not in linked}

    def call_for(self, case: Case) -> Call:
        return self._bind(case, self._vectors(case), {})

    def load(self, case: Case) -> None:
        """Get a case ready without running it."""
        self.driver.prepare(self.programs, self.call_for(case), self.kernel.settings)

    def _vectors(self, case: Case) -> Vectors:
        if self.stored:
            return self.stored[case.step]
        op, shapes = self.kernel.op, self.kernel.op.tensors(case.params)
        # Before any data is made. What passes this may still not fit, which the loader then says exactly.
        size = sum(map(math.prod, shapes.values())) // 2 * op.dtype(case.params).itemsize
        if size > 2 * (self.target.l1 + self.target.l2):
            memories = f"L1 has {self.target.l1:,} and L2 {self.target.l2:,}; see --l1 and --l2"
            raise DoesNotFit(f"the tensors need {size:,} bytes, and {memories}")
        inputs = op.inputs(case.params, case.step, case.data, case.seed)
        return Vectors(inputs, op.expected(case.params, case.step, inputs))

    def _bind(self, case: Case, vectors: Vectors, starts: dict[str, Array]) -> Call:
        op, params = self.kernel.op, case.params
        for param in op.params:
            if not self.kernel.knows(param.name) and params[param.name] != param.default:
                raise Unsupported(f"only the built-in kernels have {param.name}={params[param.name]}")
        in_l2 = op.in_l2(params)
        buffers: dict[str, Buffer] = {}
        for name, data in vectors.inputs.items():
            buffers[name] = In(data, name=name, memory="l2" if name in in_l2 else "l1")
        for name, expected in vectors.expected.items():
            memory = "l2" if name in in_l2 else "l1"
            blank = Out(expected.values.shape, op.dtype(params), name=name, memory=memory)
            buffers[name] = InOut(starts[name], name=name, memory=memory) if name in starts else blank
        tensors = Tensors(buffers, op.tensors(params), op.input_names, self._free_l1)
        return instance(
            f"the result of the binding of {case.step}",
            self.kernel.binding(case.step)(params, tensors),
            Call,
            "a Call",
        )

    def _budget(self, params: Params) -> int:
        fair = _BUDGET_BASE + _BUDGET_PER_UNIT_OF_WORK * self.kernel.op.work(params)
        return self.max_instructions or min(fair, MAX_INSTRUCTIONS)

    def run(self, case: Case) -> Result:
        """Raises Unsupported or DoesNotFit if the case cannot be run."""
        kernel, vectors = self.kernel, self._vectors(case)
        starts = {}
        if kernel.accumulates and case.step != "forward":
            shapes = {name: expected.values.shape for name, expected in vectors.expected.items()}
            mode = case.data if case.data in DATA_MODES else "real"
            starts = {n: kernel.op.data(case.params, n, s, mode, case.seed) for n, s in shapes.items()}
        invocation = self.driver.prepare(self.programs, self._bind(case, vectors, starts), kernel.settings)
        result = self.driver.perform(invocation, self._budget(case.params))
        wrong = self._judge(case, vectors, starts, invocation, result) if result.finished else []
        effect = wrong[0].message if wrong else None
        result.findings = [replace(f, case=case, effect=effect) for f in result.findings]
        result.findings += [replace(finding, case=case) for finding in wrong]
        wants_doubles = kernel.op.dtype(case.params) == np.float64
        result.warnings = [
            replace(w, case=case)
            for w in result.warnings
            if not (wants_doubles and w.kind is Kind.SOFT_DOUBLE)
        ]
        return result

    def _judge(
        self, case: Case, vectors: Vectors, starts: dict[str, Array], invocation: Invocation, result: Result
    ) -> list[Finding]:
        """The wrong values. Warnings go into the result."""
        wrong = []
        for name, expected in vectors.expected.items():
            if name not in result.outputs:
                raise Error(f"the binding of {case.step} does not pass the output {name} to the C function")
            actual = result.outputs[name].reshape(expected.values.shape)
            wanted = self._added(case, expected, starts[name]) if starts else expected
            if not (mismatch := wanted.mismatch(name, actual)):
                continue
            site = invocation.writer_of(name, mismatch.first)
            # Kernels that add up the weights' gradient over a batch mostly still overwrite the input's.
            if starts and case.step == "input_grad" and not expected.mismatch(name, actual):
                message = f"{name} is right, but it is overwritten, not added to"
                result.warnings.append(Finding(Kind.OVERWRITTEN, message, site, name))
            else:
                wrong.append(Finding(Kind.WRONG_VALUE, mismatch.message, site, name))
        return wrong

    def _added(self, case: Case, expected: Expected, start: Array) -> Expected:
        """The start is one more term: it rounds once more, and may take part in every other rounding."""
        values = expected.values + start
        if case.data == "exact" and not np.any(expected.bound):
            return Expected(values, 0.0)
        roundings = self.kernel.op.steps[case.step].terms_for(case.params) + 2
        bound = np.asarray(0.0 if expected.bound is None else expected.bound)
        return Expected(
            values, 1.5 * bound + rounding_bound(roundings, np.abs(start.astype(float)), start.dtype)
        )
