"""Runs one case of a kernel and judges its outputs."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

from pulp_sim.build.objects import Object
from pulp_sim.cases.bound import BoundCase, bind
from pulp_sim.cases.builds import Builds
from pulp_sim.cases.conclusion import conclude
from pulp_sim.cases.plain import PlainRunners, add_plain_run, can_run_plain
from pulp_sim.cases.refusals import Refusals
from pulp_sim.cases.vectors import DataFunction, vectors_of, with_own_data
from pulp_sim.elf.program import Program
from pulp_sim.findings.coverage import Footprint
from pulp_sim.findings.result import Result
from pulp_sim.kernels.kernel import Kernel
from pulp_sim.model.arguments import Call, Settings
from pulp_sim.model.case import OWN_DATA, Case
from pulp_sim.model.engine import Engine
from pulp_sim.model.target import Target
from pulp_sim.model.variation import Repetition
from pulp_sim.ops.op import Vectors
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.sim.run.driver import MAX_INSTRUCTIONS, Driver, entry_of
from pulp_sim.sim.run.invocation import Invocation
from pulp_sim.sim.run.repetitions import repeated
from pulp_sim.sim.run.series import Series
from pulp_sim.sim.run.without_passes import confirmed
from pulp_sim.support import cache
from pulp_sim.support.errors import DoesNotFit, Error, Excluded, Unsupported

_ROOM_FOR_STRUCTS = 512
# A small case must not cost seconds when it hangs, yet the most naive kernel must get through a large one.
_BUDGET_BASE, _BUDGET_PER_UNIT_OF_WORK = 3_000_000, 20_000
# A kernel whose time grows faster than its work may not finish a case that fills memory; see fuzz/large.py.
_TRIAL_BUDGET_PER_UNIT_OF_WORK = 400
_LARGEST_MADE_READY = 1 << 15  # elements

Given = TypeVar("Given")
Made = TypeVar("Made")


class CaseRunner:
    """A kernel on a cluster, ready for any number of cases."""

    def __init__(
        self,
        kernel: Kernel,
        target: Target,
        observing: Observing,
        max_instructions: int | None = None,
        objects: list[Object] | None = None,
        engine: Engine | None = None,
        *,
        plain: bool = False,
    ) -> None:
        """With `plain`, the checks include the plain build, which also gives the coverage."""
        self.kernel, self.target, self.max_instructions = kernel, target, max_instructions
        self.builds = Builds(kernel, target.cores, objects)
        self.programs = self.builds.usual
        self._suited: dict[str, str | None] = {}  # by function, why it does not take our arguments
        # By the ids of their cases and of their calls; see get_ready.
        self._ready: dict[int, BoundCase] = {}
        self._prepared: dict[int, Invocation] = {}
        has_plain = plain and observing.checks
        self.driver = Driver(target, replace(observing, coverage=has_plain), engine)
        self.plain = PlainRunners(kernel, target, self.driver.engine) if has_plain else None
        observes_one_run = observing.debugger or observing.trace
        self._tries_without_passes = objects is None and not observes_one_run
        self._without_passes: CaseRunner | None = None
        self.stored: dict[Case, Vectors] = {}  # to be used instead of drawn data
        self._latest: BoundCase | None = None  # a kernel that is called again starts with it
        self.data_function: DataFunction | None = None
        self.is_thorough = False  # no finding may hide another, even if that costs time
        stacks = target.master_stack + (target.cores - 1) * target.worker_stack
        self.free_l1 = target.l1 - stacks - _ROOM_FOR_STRUCTS

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_latest": None, "_ready": {}, "_prepared": {}}

    def close(self) -> None:
        self.driver.close()
        if self.plain:
            self.plain.close()
        if self._without_passes:
            self._without_passes.close()

    def observing(self, observing: Observing) -> "CaseRunner":
        """Another runner for the same kernel."""
        return CaseRunner(
            self.kernel,
            self.target,
            observing,
            self.max_instructions,
            engine=self.driver.engine,
            plain=bool(self.plain),
        )

    def for_kernel(self, kernel: Kernel) -> "CaseRunner":
        """Another runner that gives `kernel` the same cases and data."""
        other = CaseRunner(
            kernel,
            self.target,
            self.driver.observing,
            self.max_instructions,
            None,
            self.driver.engine,
            plain=bool(self.plain),
        )
        other.stored, other.data_function = self.stored, self.data_function
        other.builds.may_vary_cores = self.builds.may_vary_cores
        return other

    def setup_of(self, program: Program, search: object) -> str:
        """A digest of the machine code, and of all else that decides which cases run and how they end."""
        kernel = self.kernel
        tables = (
            sorted(map(str, each.items()))
            for each in (kernel.ranges, kernel.settings, kernel.switches, vars(self.target))
        )
        rules = (
            kernel.pins,
            kernel.accumulates,
            kernel.tolerance,
            len(kernel.exclusions),
            self.driver.observing.checks,
        )
        return cache.key(program.digest, search, self.max_instructions, *tables, *rules)[:16]

    def free_l1_in(self, case: Case) -> int:
        return self.free_l1 - (self.builds.cores_of(case) - self.target.cores) * self.target.worker_stack

    def settings_of(self, case: Case) -> Settings:
        fields = case.variation.fields
        return self.kernel.settings | dict(fields) if fields else self.kernel.settings

    def program_for(self, case: Case, call: Call) -> Program:
        """Raises Unsupported if the sources lack the function, or use its name for something else."""
        named = [*self.kernel.named_values, *dict(case.variation.fields).values()]
        program = self.builds.programs_for(case)[entry_of(call, named)]
        if call.function not in self._suited:
            self._suited[call.function] = self.kernel.bindings.why_unsuited(program, call)
        if reason := self._suited[call.function]:
            raise Unsupported(reason)
        return program

    def prepare(self, case: Case, call: Call) -> Invocation:
        if (ready := self._prepared.get(id(call))) and self.driver.holds(ready.emulator):
            return ready
        program = self.program_for(case, call)
        emulator = self.driver.emulator(program, self.builds.cores_of(case))
        try:
            return Invocation(emulator, call, self.settings_of(case), variation=case.variation)
        except (Unsupported, DoesNotFit):
            raise
        except Error as error:
            if case.is_unusual:  # a narrow field may not hold it
                raise Unsupported(str(error)) from None
            raise self.kernel.bindings.mistake_in(case.step, error) from None

    def link_for(self, cases: Iterable[Case]) -> dict[str, str]:
        """Build now what these cases will need, so that neither a stopwatch nor a worker meets a compiler.

        Gives the steps that have no entry point, with the reason.
        """
        choices = [param.name for param in self.kernel.op.params if isinstance(param.default, str)]
        tried, linked, missing = set(), set(), {}
        for case in cases:
            # Only the step and such parameters may pick another entry point.
            if (way := (case.step, case.cores, *(case.params[name] for name in choices))) in tried:
                continue
            try:
                call = self.call_for(case)
                tried.add(way)
                self.program_for(case, call)
                linked.add(case.step)
                if self.plain and can_run_plain(case):
                    self.plain.of(case).build.program(entry_of(call, self.settings_of(case).values()))
            except (DoesNotFit, Excluded):
                continue
            except Unsupported as reason:
                missing[case.step] = str(reason)
        return {step: reason for step, reason in missing.items() if step not in linked}

    def call_for(self, case: Case) -> Call:
        return self.bound(case).call

    def load(self, case: Case) -> Invocation:
        """Get a case ready without running it."""
        return self.prepare(case, self.call_for(case))

    def arguments_of(self, case: Case) -> bytes:
        """All that the kernel would be passed, even if the case is excluded."""
        return self.prepare(case, self._bound_to(*vectors_of(self.kernel.op, case)).call).layout.content

    def _vectors(self, case: Case) -> tuple[Case, Vectors]:
        for excludes in self.kernel.exclusions:
            if excludes.holds(case):
                raise Excluded("--exclude leaves out this case")
        if self.stored and case in self.stored:
            return case, self.stored[case]
        op = self.kernel.op
        # Before any data is made. What passes this may still not fit, which the loader then says exactly.
        size = op.size(case.params) * op.dtype(case.params).itemsize
        if size > 2 * (self.target.l1 + self.target.l2):
            memories = f"L1 has {self.target.l1:,} and L2 {self.target.l2:,}; see --l1 and --l2"
            raise DoesNotFit(f"the tensors need {size:,} bytes, and {memories}")
        if self.data_function and case.data == OWN_DATA and not case.inputs:
            case = with_own_data(op, case, self.data_function)
        return vectors_of(op, case)

    def get_ready(self, cases: Iterable[Case]) -> None:
        """Do now what comes before the run of each. One job on many cases is quicker than all on each."""
        self._ready, self._prepared = {}, {}
        small = [case for case in cases if self.kernel.op.size(case.params) <= _LARGEST_MADE_READY]
        drawn = _those_that_work(self._vectors, [] if self.data_function else small)
        bound = [each for _, each in _those_that_work(lambda pair: self._bound_to(*pair[1]), drawn)]
        has_room = self.driver.has_room  # or else each program would be loaded twice
        prepared = _those_that_work(lambda each: self.prepare(each.case, each.call), bound * has_room)
        self._ready = {id(each.case): each for each in bound}
        self._prepared = {id(each.call): invocation for each, invocation in prepared}

    def bound(self, case: Case) -> BoundCase:
        if self._latest and self._latest.case is case:
            return self._latest
        if ready := self._ready.get(id(case)):
            return ready
        self._latest = self._bound_to(*self._vectors(case))
        return self._latest

    def _bound_to(self, case: Case, vectors: Vectors) -> BoundCase:
        room, cores = self.free_l1_in(case), self.builds.cores_of(case)
        return bind(self.kernel, case, vectors, room, cores, self.settings_of(case))

    def budget(self, case: Case) -> int:
        """The instructions that each call of a case may take."""
        work = self.kernel.op.work(case.params)
        for each in case.earlier:
            work = max(work, self.kernel.op.work(each.params))
        if case.fills_memory and not case.earlier:
            trial = _BUDGET_BASE + _TRIAL_BUDGET_PER_UNIT_OF_WORK * work
            return min(trial, self.max_instructions or MAX_INSTRUCTIONS)
        return self.max_instructions or min(_BUDGET_BASE + _BUDGET_PER_UNIT_OF_WORK * work, MAX_INSTRUCTIONS)

    def run(self, case: Case, *, quick: bool = False) -> Result:
        """Make the case's earlier calls and then its own. It ends with the last that shows a further fault.

        `quick` saves the runs that tell which of several lines is at fault. Raises Unsupported or DoesNotFit
        if the case cannot be run.
        """
        return confirmed(self._run(case, quick=quick), lambda: self._run_without_passes(case, quick))

    def _run_without_passes(self, case: Case, quick: bool) -> Result | None:
        if self._tries_without_passes and not self._without_passes:
            if not self.kernel.build.has_passes(self.target.cores):
                self._tries_without_passes = False
                return None
            self._without_passes = self.for_kernel(
                self.kernel.rebuilt(self.kernel.given_build.without_passes())
            )
        if not (other := self._without_passes):
            return None
        other.stored, other.data_function = self.stored, self.data_function
        other.is_thorough, other.plain = self.is_thorough, self.plain
        return other._run(case, quick=quick)

    def _run(self, case: Case, *, quick: bool = False) -> Result:
        bound = [self.bound(each) for each in (*case.earlier, case)]
        if case.earlier and len({each.call.function for each in bound}) > 1:
            raise Unsupported("the calls of one case must be to one function")
        calls = [self.prepare(each.case, each.call) for each in bound]
        is_quick = quick and not self.is_thorough
        execute = repeated(case.repetition, *calls) if case.repetition else Series(calls)
        refusals = Refusals(case, bound[0].judge, calls[0])
        result = self.driver.perform(refusals.watching(execute), self.budget(case), quick=is_quick)
        refusals.check(result)
        if case.repetition is Repetition.SAME_FORK:  # either call may have spoilt the other
            shown = int(not (result.finished and bound[0].judge.verdict(result.earlier[0].outputs).wrong))
            result.outputs = (result.earlier[0], result)[shown].outputs
            conclude(self.kernel, case, bound[shown].judge, calls[shown], result)
            return result
        last = len(result.earlier)
        for number, before in enumerate(result.earlier):
            if bound[number].judge.verdict(before.outputs).wrong:  # run only that far, to see who stored it
                shorter = replace(case.earlier[number], earlier=case.earlier[:number])
                return self._run(replace(shorter, binary_only=case.binary_only))
        if last and (first := {each.identity for each in result.earlier[0].findings}):
            is_right = result.finished and not bound[last].judge.verdict(result.outputs).wrong
            if is_right and first >= {each.identity for each in result.findings}:
                return self._run(replace(case.earlier[0], binary_only=case.binary_only))
        binary_only, case = case.binary_only, bound[last].case
        if len(bound) > 1:
            case = replace(case, earlier=tuple(each.case for each in bound[:last]), binary_only=binary_only)
        conclude(self.kernel, case, bound[last].judge, calls[last], result)
        if self.plain and can_run_plain(case):
            trail = None
            if not binary_only:
                made, settings = [each.call for each in bound[: last + 1]], self.settings_of(case)
                confirms = result.ok or not is_quick  # a search has its finding, and wants the coverage
                plain = self.plain.of(case).calls(
                    made, settings, case.variation, quick=is_quick, confirms=confirms
                )
                add_plain_run(result, plain, case, bound[last].judge)
                trail = plain.trail
            if not (binary_only and result.hung):  # its plain run would use up the budget too
                digest, is_clean = (
                    calls[last].emulator.program.digest,
                    all(f.is_outcome for f in result.findings),
                )
                result.footprints = [Footprint(case, digest, result.ran, trail, is_clean)]
        return result


def _those_that_work(job: Callable[[Given], Made], items: Iterable[Given]) -> list[tuple[Given, Made]]:
    """The run of any other case will meet the same error, and report it."""
    done = []
    for item in items:
        with contextlib.suppress(Error):
            done.append((item, job(item)))
    return done
