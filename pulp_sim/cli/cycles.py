"""The verb that times kernels."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import click

from pulp_sim.cli import arguments
from pulp_sim.cli import options as shared
from pulp_sim.cli.options import Options
from pulp_sim.cli.outcome import keep_for_replay, status_of
from pulp_sim.model.engine import choose_engine
from pulp_sim.report.terminal import print_json, progress


def _core_counts(text: str) -> list[int]:
    return list(dict.fromkeys(int(count) for count in text.split(",")))


def _alternatives(words: Sequence[str]) -> list[tuple[list[str], list[str]]]:
    """Each choice of one NAME=VALUE for each name, and those of its words that the others lack."""
    by_name: dict[str, list[str]] = {}
    for word in dict.fromkeys(words):
        by_name.setdefault(word.partition("=")[0], []).append(word)
    compared = {word for group in by_name.values() if group[1:] for word in group}
    return [(list(each), [w for w in each if w in compared]) for each in itertools.product(*by_name.values())]


def _builds(options: Options) -> Iterator[tuple[Options, str]]:
    settings = [
        f"{name}{equals}{value}"
        for name, equals, values in (word.partition("=") for word in options["settings"])
        for value in values.split(",")
    ]
    for cc, flags, (macros, own_macros), (fields, own_fields) in itertools.product(
        options["cc"] or [None],
        options["cflags"] or [None],
        _alternatives(options["define"]),
        _alternatives(settings),
    ):
        title = " ".join([*(f"-D{word}" for word in own_macros), *own_fields])
        yield options | {"cc": cc, "cflags": flags, "define": macros, "settings": fields}, title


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
@shared.cores("One count, or several to compare: 1,2,4,8.", _core_counts)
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
def bench(**options: Any) -> int:
    """Check a kernel, then count its cycles: every variant of the shape, unless one is named.

    Give --cc, --cflags, or one name of -D or --set, several times to compare the values.
    """
    from pulp_sim.bench import baseline as baselines
    from pulp_sim.bench import measurement as benchmarks
    from pulp_sim.ops.registry import assignments
    from pulp_sim.report import cycles, plot
    from pulp_sim.report.profile import show_profile

    op, given = arguments.split_words(options)
    op, profile = arguments.named(op), options["profile"] or bool(options["annotate"])
    baseline = baselines.load_baseline(options["baseline"]) if options["baseline"] else None
    targets = [arguments.target_of(options | {"cores": count}) for count in options["cores"] or [None]]
    found = arguments.catalog_of(options).find(op)
    shapes = [
        shape
        for words in options["shapes"] or [""]
        for shape in benchmarks.shapes_in(found, given | assignments(words.split()))
    ]
    types = (
        {"dtype": [shape.get("dtype", "float32") for shape in shapes]}
        if any("dtype" in s for s in shapes)
        else {}
    )
    compared = [
        (kernel, title)
        for each, title in _builds(options)
        for kernel in arguments.kernels_of(each, op, types, targets[0].cores)
    ]
    jobs = benchmarks.plan(compared, targets, shapes, options["step"])
    with progress("timing", len(jobs)) as advance:
        how = benchmarks.Method(
            not options["no_checks"], options["max_instructions"], choose_engine(options["engine"]), profile
        )
        result = benchmarks.measure(jobs, options["seed"], how, advance)
    summary, measured = result.summary.unless_cut_short(), result.measurements
    summary.findings = [
        saved
        for f in summary.findings
        for saved in keep_for_replay(result.runners[f.case], [f], options["save_to"])
    ]
    if baseline is not None:
        baselines.compare(result, baseline, options["tolerance"] / 100)
    titled = [(label, each.cycles) for label, each in zip(cycles.labels(measured), measured, strict=True)]
    if options["save_baseline"] and summary.ok and not result.regressions:
        baselines.save_baseline(options["save_baseline"], result)
    if options["timeline"] and measured:
        cycles.write_timeline(options["timeline"], titled)
    if options["plot"] and measured:
        plot.write_plot(options["plot"], measured)
    if options["as_json"]:
        print_json(cycles.benchmark_json(result, profile, options["annotate"]))
    else:
        cycles.show_benchmark(result)
        for label, counted in titled if profile else ():
            show_profile(label, counted, options["annotate"])
    return status_of(summary) or int(bool(result.regressions))
