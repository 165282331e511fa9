"""The verb that times kernels."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import click

from pulp_sim.cli import arguments
from pulp_sim.cli import options as shared
from pulp_sim.cli.outcome import keep_for_replay, status_of
from pulp_sim.cli.requests import KernelRequest, Output, Profiling, Selection
from pulp_sim.model.engine import choose_engine
from pulp_sim.report.terminal import print_json, progress

if TYPE_CHECKING:
    from pulp_sim.bench.measurement import Benchmark


@dataclass(frozen=True, kw_only=True)
class BenchRequest(KernelRequest):
    shapes: tuple[str, ...]
    compilers: tuple[str, ...]
    flag_sets: tuple[str, ...]
    core_counts: list[int] | None
    profiling: Profiling
    save_baseline: Output
    baseline: str | None
    tolerance: float


def _core_counts(text: str) -> list[int]:
    return list(dict.fromkeys(int(count) for count in text.split(",")))


def _alternatives(words: Sequence[str]) -> list[tuple[list[str], list[str]]]:
    """Each choice of one NAME=VALUE for each name, and those of its words that the others lack."""
    by_name: dict[str, list[str]] = {}
    for word in dict.fromkeys(words):
        by_name.setdefault(word.partition("=")[0], []).append(word)
    compared = {word for group in by_name.values() if group[1:] for word in group}
    return [(list(each), [w for w in each if w in compared]) for each in itertools.product(*by_name.values())]


def _builds(request: BenchRequest) -> Iterator[tuple[Selection, str]]:
    from pulp_sim.ops.registry import assignments
    from pulp_sim.ops.settings import settings_in

    selection = request.selection
    settings = [
        f"{name}={value}"
        for word in selection.settings
        for name, values in assignments([word]).items()
        for value in settings_in(name, values)
    ]
    for cc, flags, (macros, own_macros), (fields, own_fields) in itertools.product(
        request.compilers or [None],
        request.flag_sets or [None],
        _alternatives(selection.building.define),
        _alternatives(settings),
    ):
        title = " ".join([*(f"-D{word}" for word in own_macros), *own_fields])
        building = replace(selection.building, cc=cc, cflags=flags, define=tuple(macros))
        yield replace(selection, building=building, settings=tuple(fields)), title


@click.command()
@shared.operator
@click.option(
    "--shape",
    "shapes",
    multiple=True,
    metavar="'NAME=VALUE...'",
    help="One of several shapes. n=16,32 works too.",
)
@shared.step
@shared.users_kernels
@shared.compiler(several=True)
@shared.cores("One count, or several to compare: 1,2,4,8.", _core_counts, "core_counts")
@shared.running
@shared.seed
@shared.profiling
@click.option("--plot", metavar="FILE.png", help="Draw the stalls and the scaling with cores.")
@click.option("--save-baseline", metavar="FILE.json", help="Keep the results, for --baseline.")
@click.option("--baseline", metavar="FILE.json", help="Exit 1 if a result is slower than it was there.")
@click.option(
    "--tolerance",
    type=click.FloatRange(0, 1e6),
    default=1.0,
    show_default=True,
    metavar="PERCENT",
    help="How much slower is still no regression.",
)
@shared.saving
@shared.as_json
def bench(request: BenchRequest) -> int:
    """Check a kernel, then count its cycles: every variant of the shape, unless one is named.

    Give --cc, --cflags, or one name of -D or --set, several times to compare the values.
    """
    from pulp_sim.bench import baseline as baselines
    from pulp_sim.report import cycles, plot
    from pulp_sim.report.profile import show_profile

    result, profiling = _measured(request), request.profiling
    summary, measured, profile = result.summary, result.measurements, profiling.shows_profile
    titled = [(label, each.cycles) for label, each in zip(cycles.labels(measured), measured, strict=True)]
    if request.save_baseline and summary.ok and not result.regressions:
        baselines.save_baseline(request.save_baseline, result)
    if profiling.timeline and measured:
        cycles.write_timeline(profiling.timeline, titled)
    if request.reports.plot and measured:
        plot.write_plot(request.reports.plot, measured)
    if request.reports.as_json:
        print_json(cycles.benchmark_json(result, profile, profiling.annotate))
    else:
        cycles.show_benchmark(result)
        for label, counted in titled if profile else ():
            show_profile(label, counted, profiling.annotate)
    return status_of(summary) or int(bool(result.regressions))


def _measured(request: BenchRequest) -> "Benchmark":
    from pulp_sim.bench import baseline as baselines
    from pulp_sim.bench import measurement as benchmarks
    from pulp_sim.ops.registry import assignments

    selection, running = request.selection, request.running
    op, given = arguments.selected_operator(selection)
    op, profile = arguments.named(op), request.profiling.shows_profile
    baseline = baselines.load_baseline(request.baseline) if request.baseline else None
    chips = [replace(request.chip, cores=count) for count in request.core_counts or ()] or [request.chip]
    targets = list(map(arguments.target_of, chips))
    found = arguments.catalog_of(selection.operators).find(op)
    shapes = [
        shape
        for words in request.shapes or [""]
        for shape in benchmarks.shapes_in(found, given | assignments(words.split()))
    ]
    types = (
        {"dtype": [shape.get("dtype", "float32") for shape in shapes]}
        if any("dtype" in s for s in shapes)
        else {}
    )
    compared = [
        (kernel, title)
        for each, title in _builds(request)
        for kernel in arguments.kernels_of(each, op, types, targets[0].cores)
    ]
    jobs = benchmarks.plan(compared, targets, shapes, selection.step)
    with progress("timing", len(jobs)) as advance:
        how = benchmarks.Method(
            not running.no_checks, running.max_instructions, choose_engine(running.engine), profile
        )
        result = benchmarks.measure(jobs, request.seed, how, advance)
    summary = result.summary.unless_cut_short()
    summary.findings = [
        saved
        for f in summary.findings
        for saved in keep_for_replay(result.runners[f.case], [f], request.reports.save_to)
    ]
    if baseline is not None:
        baselines.compare(result, baseline, request.tolerance / 100)
    return result
