"""Cycles of kernels that have been shown to be right, and their comparison with a baseline."""

import contextlib
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pulp_sim.model.case import Case, format_value
from pulp_sim.model.cycles import Cycles
from pulp_sim.model.engine import Engine
from pulp_sim.model.faults import distinct_faults
from pulp_sim.model.result import Result
from pulp_sim.model.summary import Summary
from pulp_sim.model.target import Target
from pulp_sim.ops.registry import find_op
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.support.documents import field_of, read_document, write_document
from pulp_sim.support.errors import DoesNotFit, Error, Unsupported
from pulp_sim.support.files import StrPath
from pulp_sim.testing.boundaries import variants
from pulp_sim.testing.kernel import Kernel
from pulp_sim.testing.loop import run_cases
from pulp_sim.testing.runner import CaseRunner

BASELINE_FORMAT = 1


@dataclass(eq=False)
class Measurement:
    case: Case
    variant: str
    cc: str
    cflags: str
    cycles: Cycles
    instructions: int
    macs: int
    peak_macs_per_cycle: int
    l1_peak: int
    seconds: float
    speedup: float | None = None  # over the same on the fewest cores measured
    baseline_cycles: int | None = None

    @property
    def macs_per_cycle(self) -> float:
        return self.macs / self.cycles.total

    @property
    def series(self) -> tuple[str, ...]:
        """Equal for measurements that differ only in their cores."""
        return self.case.step, self.variant, self.cc, self.cflags

    def to_json(self) -> dict[str, Any]:
        return {
            **{name: self.case.to_json()[name] for name in ("op", "step", "params", "cores")},
            "cycles": self.cycles.total,
            "instructions": self.instructions,
            "macs": self.macs,
            "macs_per_cycle": self.macs_per_cycle,
            "variant": self.variant,
            "cc": self.cc,
            "cflags": self.cflags,
            "peak_macs_per_cycle": self.peak_macs_per_cycle,
            "speedup": self.speedup,
            "imbalance": self.cycles.imbalance,
            "l1_peak": self.l1_peak,
            "stalls": {name: cycles for name, cycles in self.cycles.shares.items() if name != "instructions"},
            "baseline_cycles": self.baseline_cycles,
        }


@dataclass(eq=False)
class Benchmark:
    summary: Summary = field(default_factory=Summary)
    measurements: list[Measurement] = field(default_factory=list)
    regressions: list[Measurement] = field(default_factory=list)
    runners: dict[Case | None, CaseRunner] = field(default_factory=dict)  # of the cases that failed


class Job(NamedTuple):
    kernel: Kernel
    target: Target
    values: dict[str, Any]
    step: str


class Method(NamedTuple):
    checks: bool
    max_instructions: int | None
    engine: Engine


def plan(
    kernels: Sequence[Kernel], targets: Sequence[Target], given: Mapping[str, Any], step: str | None
) -> list[Job]:
    """Every variant of the shape, unless one is named."""
    first = kernels[0]
    first.op.parse(given)
    ways = variants(first)
    ways = [{}] if any(name in given for way in ways for name in way) else ways
    combinations = itertools.product(first.steps(step), ways, kernels, targets)
    return [Job(kernel, target, {**given, **way}, step) for step, way, kernel, target in combinations]


def measure(jobs: Sequence[Job], seed: int, how: Method, advance: Callable[[], None]) -> Benchmark:
    benchmark = Benchmark()
    too_large: DoesNotFit | None = None
    for job in jobs:
        case = Case(
            job.kernel.op.name, job.kernel.op.parse(job.values), job.step, "real", seed, job.target.cores
        )
        try:
            _check_and_time(benchmark, job, case, how)
        except KeyboardInterrupt:
            benchmark.summary.interrupted = True
        except (Unsupported, DoesNotFit) as reason:
            too_large = too_large or (reason if isinstance(reason, DoesNotFit) else None)
            benchmark.summary.add_unsupported(case, f"{job.step}, {_variant(job.kernel, case)}: {reason}")
        if benchmark.summary.interrupted:
            break
        advance()
    benchmark.summary.findings = distinct_faults(benchmark.summary.findings)
    if too_large and not benchmark.summary.cases:
        raise too_large
    for measured in benchmark.measurements:
        series = [other for other in benchmark.measurements if other.series == measured.series]
        if len(series) > 1:
            measured.speedup = (
                min(series, key=lambda other: other.case.cores).cycles.total / measured.cycles.total
            )
    return benchmark


def _variant(kernel: Kernel, case: Case) -> str:
    names = dict.fromkeys(name for way in variants(kernel) for name in way)
    unusual = [name for name in names if case.params[name] != kernel.op.param(name).default]
    return " ".join(f"{name}={format_value(case.params[name])}" for name in unusual) or "default"


def _check_and_time(benchmark: Benchmark, job: Job, case: Case, method: Method) -> None:
    kernel, results = job.kernel, list[Result]()
    checked, timed = (
        CaseRunner(kernel, job.target, observing, method.max_instructions, engine=method.engine)
        for observing in (Observing(method.checks), Observing(checks=False, timing=True))
    )
    for runner, modes in (checked, ["exact", "real"]), (timed, [case.data]):
        with contextlib.closing(runner.driver):
            runner.link_for([case])
            slots = [[replace(case, data=mode)] for mode in modes]
            summary = run_cases(
                runner, slots, must_fit=True, listener=lambda _, result: results.append(result)
            )
        if summary.reasons:
            raise Unsupported(next(iter(summary.reasons)))
        benchmark.summary.merge(summary)
        benchmark.runners |= {finding.case: checked for finding in summary.findings}
        if summary.findings or summary.interrupted:
            return
    if (result := results[-1]).cycles:
        how = _variant(kernel, case), kernel.build.cc, kernel.build.options
        counts = (
            result.instructions,
            kernel.op.macs(case.params),
            job.target.peak_macs_per_cycle,
            result.l1_peak,
        )
        benchmark.measurements.append(Measurement(case, *how, result.cycles, *counts, result.seconds))


def save_baseline(path: StrPath, benchmark: Benchmark) -> None:
    write_document(
        path, "baseline", BASELINE_FORMAT, {"results": [m.to_json() for m in benchmark.measurements]}
    )


def load_baseline(path: StrPath) -> list[dict[str, Any]]:
    document = read_document(path, "baseline", BASELINE_FORMAT)
    kinds = {"op": str, "step": str, "params": dict, "cores": int, "cc": str, "cflags": str, "cycles": int}
    try:
        rows = [field_of({"a result": row}, "a result", dict) for row in field_of(document, "results", list)]
        return [{name: field_of(row, name, kind) for name, kind in kinds.items()} for row in rows]
    except Error as error:
        raise Error(f"{path}: {error}") from None


def compare(benchmark: Benchmark, baseline: Sequence[Mapping[str, Any]], tolerance: float) -> None:
    """Each result is held to the baseline's for its case: of the same build, or else the best."""
    for measured in benchmark.measurements:
        now = measured.to_json()
        same = [
            row
            for row in baseline
            if all(row[key] == now[key] for key in ("op", "step", "cores"))
            and find_op(row["op"]).parse(row["params"]) == measured.case.params
        ]
        same = [row for row in same if (row["cc"], row["cflags"]) == (measured.cc, measured.cflags)] or same
        if same:
            measured.baseline_cycles = before = min(row["cycles"] for row in same)
            if measured.cycles.total > before * (1 + tolerance):
                benchmark.regressions.append(measured)
    if benchmark.measurements and all(
        measured.baseline_cycles is None for measured in benchmark.measurements
    ):
        raise Error("the baseline has no result for this operator, shape, step and number of cores")
