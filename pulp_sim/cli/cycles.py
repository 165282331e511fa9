"""The verb that times kernels."""

from typing import Any

import click

from pulp_sim.cli import kernels
from pulp_sim.cli import options as shared
from pulp_sim.model.engine import choose_engine
from pulp_sim.report.terminal import print_json, progress


def _core_counts(text: str) -> list[int]:
    return list(dict.fromkeys(int(count) for count in text.split(",")))


@click.command()
@shared.operator
@shared.step
@shared.users_kernels
@shared.compiler(several=True)
@shared.cores("One count, or several to compare: 1,2,4,8.", _core_counts)
@shared.running
@shared.seed
@click.option("--profile", is_flag=True, help="Cycles by function and by line.")
@click.option("--plot", metavar="FILE.png", help="Draw the stalls and the scaling with cores.")
@click.option("--timeline", metavar="FILE.json", help="Cores, barriers and DMA as a trace for Perfetto.")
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
def bench(**options: Any) -> int:
    """Check a kernel, then count its cycles: every variant of the shape, unless one is named."""
    from pulp_sim.report import cycles, plot
    from pulp_sim.testing import bench as benchmarks

    op, given = shared.split_words(options)
    op = shared.named(op)
    if options["plot"]:
        plot.plot_format(options["plot"])
    baseline = benchmarks.load_baseline(options["baseline"]) if options["baseline"] else None
    builds = [
        {"cc": cc, "cflags": flags} for cc in options["cc"] or [None] for flags in options["cflags"] or [None]
    ]
    compared = [kernel for build in builds for kernel in shared.kernels_of(options | build, op)]
    targets = [shared.target_of(options | {"cores": count}) for count in options["cores"] or [None]]
    jobs = benchmarks.plan(compared, targets, given, options["step"])
    with progress("timing", len(jobs)) as advance:
        how = benchmarks.Method(
            not options["no_checks"], options["max_instructions"], choose_engine(options["engine"])
        )
        result = benchmarks.measure(jobs, options["seed"], how, advance)
    summary, measured = result.summary.unless_cut_short(), result.measurements
    summary.findings = [
        saved
        for f in summary.findings
        for saved in kernels.keep_for_replay(result.runners[f.case], [f], options["save_to"])
    ]
    if baseline is not None:
        benchmarks.compare(result, baseline, options["tolerance"] / 100)
    titled = [(label, each.cycles) for label, each in zip(cycles.labels(measured), measured, strict=True)]
    if options["save_baseline"] and summary.ok and not result.regressions:
        benchmarks.save_baseline(options["save_baseline"], result)
    if options["timeline"] and measured:
        cycles.write_timeline(options["timeline"], titled)
    if options["plot"] and measured:
        plot.write_plot(options["plot"], measured)
    if options["as_json"]:
        print_json(cycles.benchmark_json(result, options["profile"]))
    else:
        cycles.show_benchmark(result)
        for label, counted in titled if options["profile"] else ():
            cycles.show_profile(label, counted)
    return kernels.status_of(summary) or int(bool(result.regressions))
