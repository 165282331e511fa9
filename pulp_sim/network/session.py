"""Runs the steps of a network's layers as cases, judges each, and keeps a row for it."""

import contextlib
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from pulp_sim.cases.judge import output_of
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.cases.saved import save_case
from pulp_sim.findings.causes import causes
from pulp_sim.findings.finding import Finding, InLayer, fold
from pulp_sim.findings.result import Result
from pulp_sim.model.case import OWN_DATA, Case, Inputs
from pulp_sim.model.values import Array
from pulp_sim.network.layer import Fallback, Form, Layer, Place, Row
from pulp_sim.network.library import Library, Plan
from pulp_sim.network.tiles import step_bytes, summed
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.support.errors import DoesNotFit, Error, Overflow, Unsupported
from pulp_sim.support.files import StrPath

_WIDE_BOUND = 1 / 64  # of the values; a few roundings of a bfloat16 stay below it


class Untimed(NamedTuple):
    """The cases of a row's first sample, which stands for the others when the cycles are asked for."""

    plan: Plan
    cases: list[Case]
    transfer_cycles: int
    samples: int


@dataclass
class Session:
    library: Library
    timing: bool
    strict: bool
    save_to: StrPath
    findings: list[Finding] = field(default_factory=list)  # in the order in which they occurred
    warnings: list[Finding] = field(default_factory=list)
    fallbacks: dict[Fallback, None] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)
    _rows: dict[tuple[object, ...], Row] = field(default_factory=dict)
    _current: set[tuple[object, ...]] = field(default_factory=set)  # the keys of the rows that count
    _trained: Sequence[bool] = ()
    _untimed: dict[tuple[object, ...], Untimed] = field(default_factory=dict)
    _checked_exactly: set[tuple[CaseRunner, Case]] = field(default_factory=set)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_untimed": {}, "_checked_exactly": set()}

    @property
    def rows(self) -> list[Row]:
        """Copies of those of the latest pass. One that was wrong earlier stays, but adds to no total."""
        return [
            replace(row) if key in self._current else replace(row, calls=0, macs=0, l1_peak=0)
            for key, row in self._rows.items()
            if key in self._current or not row.ok
        ]

    def begin_pass(self, has_gradients: bool, trained: Sequence[bool]) -> None:
        """`trained` tells it for each parameter. A validation keeps the backward rows of the step before."""
        is_validation = not has_gradients and trained == self._trained
        self._current = {key for key in self._current if is_validation and self._rows[key].step != "forward"}
        self._untimed = {key: each for key, each in self._untimed.items() if key in self._current}
        self._trained = trained

    def fall_back(self, fallback: Fallback) -> None:
        if self.strict:
            layer, function, reason = fallback
            raise Unsupported(f"{function} in layer {layer} would not run on the cluster: {reason}")
        self.fallbacks[fallback] = None

    def plan(self, layer: str, forms: Sequence[Form], step: str, dtype: str) -> Plan:
        try:
            return self.library.plan(forms, step, dtype)
        except DoesNotFit as reason:
            raise DoesNotFit(f"layer {layer} does not fit, even in tiles: {reason}") from None

    def run(self, layer: Layer, step: str, tensors: Mapping[str, Array], title: str) -> dict[str, Array]:
        """The outputs of one step for the whole batch. `title` is what the row calls the step."""
        place, dtype = layer.place, next(iter(tensors.values())).dtype.name
        plan = self.plan(place.layer, layer.forms, step, dtype)
        op, params, tiling = plan.tiling.op, plan.tiling.params, plan.tiling
        shapes, key = op.tensors(params), (place.layer, place.number, op.name, title)
        samples = max((len(tensors[name]) for name in layer.per_sample if name in tensors), default=1)
        row = self._new_row(key, place, plan, title, samples)
        self._note_limits(place, plan, step)
        outputs = []
        for sample in range(samples):
            inputs = {
                name: (tensors[name][sample] if name in layer.per_sample else tensors[name]).reshape(
                    shapes[name]
                )
                for name in op.steps[step].inputs
                if name in shapes
            }
            cases = [self._case(plan, step, *tile) for tile in tiling.tiles(inputs)]
            parts = [self._judged(plan.runner, case, row) for case in cases]
            outputs.append(tiling.joined(parts))
            if not sample:
                self._untimed[key] = Untimed(plan, cases, self._transfers(plan, cases, parts), samples)
                for case in cases:
                    self._check_exactly(plan.runner, case, row)
        return {
            name: (np.stack if name in layer.per_sample else summed)([each[name] for each in outputs])
            for name in outputs[0]
        }

    def _new_row(self, key: tuple[object, ...], place: Place, plan: Plan, title: str, samples: int) -> Row:
        op, params, before = plan.tiling.op, plan.tiling.params, self._rows.get(key)
        self._current.add(key)
        self._rows[key] = Row(
            place.layer,
            op.name,
            title,
            str(params),
            place.batch,
            plan.function,
            list(plan.runner.kernel.given_build.sources),
            plan.tiling.memory,
            calls=0,
            macs=op.macs(params) * samples,
            l1_peak=0,
            finding=before.finding if before else None,
        )
        return self._rows[key]

    def _note_limits(self, place: Place, plan: Plan, step: str) -> None:
        op, l2 = plan.tiling.op, self.library.target.l2
        if plan.passed_over:
            self.notes[f"layer {place.layer} uses the built-in {op.name}, since {plan.passed_over}"] = None
        if step_bytes(op, plan.tiling.params, step) > l2:
            self.notes[f"the tensors of layer {place.layer} are larger than L2, which has {l2:,} bytes"] = (
                None
            )

    def _case(self, plan: Plan, step: str, params: Any, inputs: Mapping[str, Array]) -> Case:
        kernel = plan.runner.kernel
        return Case(
            kernel.op.name,
            params,
            step,
            OWN_DATA,
            cores=self.library.target.cores,
            inputs=Inputs(inputs),
            in_l2=plan.tiling.in_l2,
            from_zero=kernel.adds_in(step),
            entry=kernel.label,
        )

    def _transfers(self, plan: Plan, cases: list[Case], outputs: list[dict[str, Array]]) -> int:
        sizes = [
            {name: array.nbytes for name, array in {**case.inputs.arrays, **written}.items()}
            for case, written in zip(cases, outputs, strict=True)
            if case.inputs
        ]
        return plan.tiling.transfer_cycles(self.library.target, sizes)

    def _judged(self, runner: CaseRunner, case: Case, row: Row) -> dict[str, Array]:
        """A wrong result goes on to the next layer, as on a board. In place of a NaN or an infinity, the
        golden model's value goes on, so that the other layers can still be judged."""
        assert case.inputs
        try:
            if not all(np.isfinite(array).all() for array in case.inputs.arrays.values()):
                raise Overflow("an input holds NaN or infinity")
            result = runner.run(case)
        except Overflow as reason:  # -ffast-math promises nothing here
            self.fall_back(Fallback(row.layer, f"{case.op} {row.step}", str(reason)))
            return _modelled(runner, case)
        row.calls, row.l1_peak = row.calls + 1, max(row.l1_peak, result.l1_peak)
        self.warnings = fold([*self.warnings, *result.warnings]) if result.warnings else self.warnings
        shapes = runner.kernel.op.tensors(case.params)
        names = [name for buffer in result.outputs for name in buffer.split(",") if name in shapes]
        outputs = {name: output_of(name, result.outputs).reshape(shapes[name]) for name in names}
        if result.ok:
            return outputs
        if row.ok:
            self._record(runner, result, row)
        return {
            name: np.where(np.isfinite(outputs[name]), outputs[name], right)
            for name, right in _modelled(runner, case).items()
        }

    def _check_exactly(self, runner: CaseRunner, case: Case, row: Row) -> None:
        """Where the bound on the model's data would pass a wrong kernel, the shape also gets exact data."""
        exact = replace(case, data="exact", inputs=None)
        if not row.ok or (runner, exact) in self._checked_exactly or not _has_wide_bound(runner, case):
            return
        self._checked_exactly.add((runner, exact))
        for seed in range(runner.kernel.op.exact_rounds(case.params, case.step)):
            if not (result := runner.run(replace(exact, seed=seed))).ok:
                self._record(runner, result, row)
                self._checked_exactly.remove((runner, exact))  # another layer of this shape is wrong too
                return

    def _saved(self, runner: CaseRunner, finding: Finding) -> Finding:
        try:
            return save_case(runner, finding, self.save_to)
        except Error as error:
            self.notes[f"{error}; failing cases go to a temporary folder"] = None
        with contextlib.suppress(Error, OSError):  # the finding matters more than its file
            self.save_to = tempfile.mkdtemp(prefix="pulp-sim-")
            return save_case(runner, finding, self.save_to)
        return finding

    def _record(self, runner: CaseRunner, result: Result, row: Row) -> None:
        layer = InLayer(row.layer, row.step if row.op == "matmul" else None)
        found = [replace(each, layer=layer) for each in causes(result.findings)]
        found = [self._saved(runner, each) for each in found]
        row.finding = found[0]
        self.findings = fold([*self.findings, *found])

    def time_rows(self) -> None:
        """It waits until a report is wanted, so that training does not pay for it."""
        timers: dict[CaseRunner, CaseRunner] = {}
        with contextlib.ExitStack() as stack:
            for key, (plan, cases, transfers, samples) in list(self._untimed.items()):
                if self.timing and (row := self._rows[key]).ok and row.calls == samples * len(cases):
                    if plan.runner not in timers:
                        timers[plan.runner] = plan.runner.observing(Observing(checks=False, timing=True))
                        stack.callback(timers[plan.runner].driver.close)
                    row.cycles = samples * (
                        transfers + sum(_cycles(timers[plan.runner], case) for case in cases)
                    )
                del self._untimed[key]


def _cycles(timer: CaseRunner, case: Case) -> int:
    cycles = timer.run(case).cycles
    assert cycles
    return cycles.total


def _has_wide_bound(runner: CaseRunner, case: Case) -> bool:
    assert case.inputs
    with np.errstate(all="ignore"):
        outputs = runner.kernel.op.expected(case.params, case.step, case.inputs.arrays).values()
        return any(
            each.bound is not None and np.mean(each.bound) > _WIDE_BOUND * np.abs(each.values).mean()
            for each in outputs
        )


def _modelled(runner: CaseRunner, case: Case) -> dict[str, Array]:
    assert case.inputs
    op = runner.kernel.op
    with np.errstate(all="ignore"):
        expected = op.expected(case.params, case.step, case.inputs.arrays)
        return {name: each.values.astype(op.dtype(case.params)) for name, each in expected.items()}
