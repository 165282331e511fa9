"""Runs the steps of a network's layers as cases, judges each, and keeps a row for it."""

import contextlib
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
from pulp_sim.support.errors import DoesNotFit, Overflow, Unsupported
from pulp_sim.support.files import StrPath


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
    rows: dict[tuple[object, ...], Row] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)  # in the order in which they occurred
    warnings: list[Finding] = field(default_factory=list)
    fallbacks: dict[Fallback, None] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)
    _untimed: dict[tuple[object, ...], Untimed] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_untimed": {}}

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
        return {
            name: (np.stack if name in layer.per_sample else summed)([each[name] for each in outputs])
            for name in outputs[0]
        }

    def _new_row(self, key: tuple[object, ...], place: Place, plan: Plan, title: str, samples: int) -> Row:
        op, params, before = plan.tiling.op, plan.tiling.params, self.rows.get(key)
        self.rows[key] = Row(
            place.layer,
            op.name,
            title,
            str(params),
            place.batch,
            plan.function,
            plan.runner.kernel.is_built_in,
            plan.tiling.memory,
            calls=0,
            macs=op.macs(params) * samples,
            l1_peak=0,
            finding=before.finding if before else None,
        )
        return self.rows[key]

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

    def _record(self, runner: CaseRunner, result: Result, row: Row) -> None:
        layer = InLayer(row.layer, row.step if row.op == "matmul" else None)
        found = [replace(each, layer=layer) for each in causes(result.findings)]
        found = [save_case(runner, each, self.save_to) for each in found]
        row.finding = found[0]
        self.findings = fold([*self.findings, *found])

    def time_rows(self) -> None:
        """It waits until a report is wanted, so that training does not pay for it."""
        timers: dict[CaseRunner, CaseRunner] = {}
        with contextlib.ExitStack() as stack:
            for key, (plan, cases, transfers, samples) in list(self._untimed.items()):
                if self.timing and (row := self.rows[key]).ok and row.calls == samples * len(cases):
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


def _modelled(runner: CaseRunner, case: Case) -> dict[str, Array]:
    assert case.inputs
    op = runner.kernel.op
    with np.errstate(all="ignore"):
        expected = op.expected(case.params, case.step, case.inputs.arrays)
        return {name: each.values.astype(op.dtype(case.params)) for name, each in expected.items()}
