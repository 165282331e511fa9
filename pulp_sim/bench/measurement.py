"""Cycles of kernels that have been shown to be right."""

import contextlib
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pulp_sim.cases.boundaries import variants
from pulp_sim.cases.loop import run_cases
from pulp_sim.cases.offers import offers_of
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.findings.causes import distinct_causes
from pulp_sim.findings.result import Result
from pulp_sim.findings.summary import Summary
from pulp_sim.kernels.kernel import Kernel
from pulp_sim.model.case import Case, format_value
from pulp_sim.model.cycles import Cycles
from pulp_sim.model.elements import is_half
from pulp_sim.model.engine import Engine
from pulp_sim.model.target import Target
from pulp_sim.ops.op import STEPS, Op
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.support.errors import DoesNotFit, Error, Unsupported

SHAPE_LIMIT = 1000


@dataclass(eq=False)
class Measurement:
    case: Case
    shape: str  # the parameters that differ among the shapes
    variant: str
    cc: str
    cflags: str
    cycles: Cycles
    instructions: int
    macs: int
    peak_macs_per_cycle: int
    l1_peak: int
    seconds: float
    options: str  # the values of -D and --set that are being compared
    rank: int | None = None  # among the entry points, on one shape and build
    speedup: float | None = None  # over the same on the fewest cores measured
    baseline_cycles: int | None = None

    @property
    def macs_per_cycle(self) -> float:
        return self.macs / self.cycles.total

    @property
    def series(self) -> tuple[str, ...]:
        """Equal for measurements that differ only in their cores."""
        case = self.case
        return case.step, case.entry or "", self.shape, self.variant, self.cc, self.cflags, self.options

    def to_json(self) -> dict[str, Any]:
        return {
            **{name: self.case.to_json()[name] for name in ("op", "step", "params", "cores")},
            "cycles": self.cycles.total,
            "instructions": self.instructions,
            "macs": self.macs,
            "macs_per_cycle": self.macs_per_cycle,
            "variant": self.variant,
            "entry": self.case.entry,
            "rank": self.rank,
            "options": self.options,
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
    shape: str
    options: str


class Method(NamedTuple):
    checks: bool
    max_instructions: int | None
    engine: Engine
    profiles: bool


def shapes_in(op: Op, given: Mapping[str, str]) -> list[dict[str, str]]:
    """A parameter that is one number or one choice may have several values, as in n=16,32."""
    values = [text.split(",") if op.param(name).width == 1 else [text] for name, text in given.items()]
    if (count := math.prod(map(len, values))) > SHAPE_LIMIT:
        raise Error(f"that makes {count:,} shapes, which is past the limit of {SHAPE_LIMIT:,}")
    return [dict(zip(given, each, strict=True)) for each in itertools.product(*values)]


def plan(
    kernels: Sequence[tuple[Kernel, str]],
    targets: Sequence[Target],
    shapes: Sequence[Mapping[str, Any]],
    step: str | None,
) -> list[Job]:
    """Every variant of each shape, unless one is named. Each kernel comes with its own options."""
    varying = [
        name for name in {n: 0 for s in shapes for n in s} if len({shape.get(name) for shape in shapes}) > 1
    ]
    jobs = []
    for shape, (kernel, options) in itertools.product(shapes, kernels):
        offers = offers_of(CaseRunner(kernel, targets[0], Observing(checks=False)), kernel.steps(step), shape)
        given = {name: values[0] for name, values in offers.items()} | {**kernel.fixed, **shape}
        params, ways = kernel.op.parse(given), variants(kernel)
        ways = [{}] if any(name in given for way in ways for name in way) else ways
        title = " ".join(f"{name}={format_value(params[name])}" for name in varying)
        jobs += [
            (
                (shapes.index(shape), STEPS.index(each), ways.index(way)),
                Job(kernel, target, given | way, each, title, options),
            )
            for each, way, target in itertools.product(kernel.steps(step), ways, targets)
        ]
    return [job for _, job in sorted(jobs, key=lambda item: item[0])]


def measure(jobs: Sequence[Job], seed: int, how: Method, advance: Callable[[], None]) -> Benchmark:
    benchmark = Benchmark()
    too_large: DoesNotFit | None = None
    for job in jobs:
        op = job.kernel.op
        case = Case(
            op.name, op.parse(job.values), job.step, "real", seed, job.target.cores, entry=job.kernel.label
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
    benchmark.summary.findings = distinct_causes(benchmark.summary.findings)
    if too_large and not benchmark.summary.cases:
        raise too_large
    for measured in benchmark.measurements:
        series = [other for other in benchmark.measurements if other.series == measured.series]
        if len(series) > 1:
            measured.speedup = (
                min(series, key=lambda other: other.case.cores).cycles.total / measured.cycles.total
            )
    _rank(benchmark.measurements)
    return benchmark


def _rank(measurements: list[Measurement]) -> None:
    """Puts the entry points that compete on one case in the order of their cycles."""
    contests: dict[object, list[Measurement]] = {}
    for measured in measurements:
        step, _, *rest = measured.series
        contests.setdefault((step, measured.case.params, measured.case.cores, *rest), []).append(measured)
    measurements.clear()
    for rivals in contests.values():
        rivals.sort(key=lambda measured: measured.cycles.total)
        for rank, measured in enumerate(rivals, 1):
            measured.rank = rank if measured.case.entry else None
        measurements += rivals


def _variant(kernel: Kernel, case: Case) -> str:
    names = dict.fromkeys(name for way in variants(kernel) for name in way)
    unusual = [name for name in names if case.params[name] != kernel.op.param(name).default]
    return " ".join(f"{name}={format_value(case.params[name])}" for name in unusual) or "default"


def _check_and_time(benchmark: Benchmark, job: Job, case: Case, method: Method) -> None:
    kernel, results = job.kernel, list[Result]()
    checked, timed = (
        CaseRunner(kernel, job.target, observing, method.max_instructions, engine=method.engine)
        for observing in (
            Observing(method.checks),
            Observing(checks=False, timing=True, causes=method.profiles),
        )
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
        how = job.shape, _variant(kernel, case), kernel.build.cc, kernel.build.options
        has_lanes = kernel.build.isa == "xgap9" and is_half(kernel.op.dtype(case.params))
        counts = (
            result.instructions,
            kernel.op.macs(case.params),
            job.target.peak_macs_per_cycle * (2 if has_lanes else 1),
            result.l1_peak,
        )
        benchmark.measurements.append(
            Measurement(case, *how, result.cycles, *counts, result.seconds, job.options)
        )
