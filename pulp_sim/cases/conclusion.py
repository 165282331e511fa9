"""Adds the verdict on a case's outputs to its result, and gives each finding its case."""

from dataclasses import replace
from typing import Any

import numpy as np

from pulp_sim.cases.judge import Judge, place_of
from pulp_sim.findings.facts import OverwrittenOutput, WrongValue
from pulp_sim.findings.finding import Finding
from pulp_sim.findings.kinds import Kind
from pulp_sim.findings.result import Result
from pulp_sim.kernels.kernel import Kernel
from pulp_sim.model.case import Case
from pulp_sim.model.site import Site
from pulp_sim.sim.run.invocation import Invocation

_PRINTED_KEPT = 2000  # bytes


def conclude(kernel: Kernel, case: Case, judge: Judge, call: Invocation, result: Result) -> None:
    result.zero_fields = {} if kernel.is_built_in else call.zero_fields()
    wrong = []
    if result.finished:
        verdict = judge.verdict(result.outputs)
        result.largest_error = verdict.deviation
        if not (verdict.wrong or verdict.overwritten or result.findings or result.warnings):
            return
        wrong = [WrongValue(name, mismatch) for name, mismatch in verdict.wrong.items()]
        result.warnings += [
            Finding(OverwrittenOutput(name), _writer(call, result, name, mismatch.first))
            for name, mismatch in verdict.overwritten.items()
        ]
    effect, printed = next(iter(wrong), None), result.stdout[-_PRINTED_KEPT:].decode(errors="replace")
    offsets = tuple((name, offset) for name, offset in call.offsets().items() if offset)
    seen: dict[str, Any] = {"case": case, "stdout": printed, "offsets": offsets}
    result.findings = [
        replace(f, **seen, effect=None if f.kind is Kind.LEAK else effect) for f in result.findings
    ]
    result.findings += [
        Finding(each, _writer(call, result, each.output, each.mismatch.first), **seen) for each in wrong
    ]
    wants_doubles = kernel.op.dtype(case.params) == np.float64
    result.warnings = [
        replace(w, case=case) for w in result.warnings if not (wants_doubles and w.kind is Kind.SOFT_DOUBLE)
    ]


def _writer(call: Invocation, result: Result, name: str, index: int) -> Site:
    buffer, part = place_of(name, result.outputs) or (name, 0)
    return call.writer_of(buffer, index + part * result.outputs[buffer].size // len(buffer.split(",")))
