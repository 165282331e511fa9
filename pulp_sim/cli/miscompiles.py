"""The verbs that tell a miscompile from a fault in the source."""

import time
from pathlib import Path
from typing import Any

import click

from pulp_sim.cli import apps, arguments, kernels
from pulp_sim.cli import options as shared
from pulp_sim.cli.outcome import conclude, keep_for_replay
from pulp_sim.model.engine import INTERPRETER_FIRST, choose_engine
from pulp_sim.report.terminal import note, print_json, progress
from pulp_sim.support.errors import Error


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE.c... | CASE.json")
@shared.ops
@shared.compiler()
@shared.cores()
@shared.memories
@shared.limit
@shared.engine
@apps.fail_on
@click.option("--no-host", is_flag=True, help="Do not also run the program, confined, on this machine.")
@click.option("--reduce", is_flag=True, help="Write a reduced program and a bug report.")
@click.option(
    "-o", "--output", default="reduced", show_default=True, metavar="DIR", help="The folder for --reduce."
)
@click.option(
    "--seconds",
    type=click.FloatRange(0, 1e6),
    default=180,
    show_default=True,
    metavar="S",
    help="The time limit of --reduce.",
)
@shared.as_json
def triage(**options: Any) -> int:
    """Is it my code, fast-math or the compiler?

    It takes a saved case, or a program that checks itself or prints its results. A build is right if it exits
    with 0, prints no failure, and prints what an unoptimised build does.
    """
    from pulp_sim.report.triage import show_triage, triage_json
    from pulp_sim.triage import inquiry
    from pulp_sim.triage.reduce.output_folder import OutputFolder
    from pulp_sim.triage.reduce.reducer import reduce
    from pulp_sim.triage.trials import App, SavedCase, Workload
    from pulp_sim.triage.verdict import Verdict

    files, started, engine = options["files"], time.monotonic(), choose_engine(options["engine"])
    workload: Workload
    if len(files) == 1 and files[0].lower().endswith(".json"):
        workload = SavedCase(*arguments.saved_case(options, files[0], engine))
    else:
        build, target = arguments.build_of(options, files), arguments.target_of(options)
        workload = App(build, target, options["max_instructions"], options["fail_on"], engine)
    inputs = [*files, *workload.build.sources]
    folder = OutputFolder(Path(options["output"]), inputs) if options["reduce"] else None
    with progress("triage", None) as advance:
        workload.on_trial = advance

        def stage(name: str) -> None:
            advance(0, name)

        report = inquiry.triage(workload, stage, use_host=not options["no_host"])
        try:
            if folder:
                reduce(workload, report, folder, options["seconds"], stage)
        except Error as error:  # the verdict stands without it
            note(f"not reduced: {error}")
    if options["as_json"]:
        print_json(triage_json(report, time.monotonic() - started))
    else:
        show_triage(report)
    return int(report.verdict is not Verdict.NOT_REPRODUCED)


@click.command()
@kernels.kernel_options
@click.option(
    "--cases", type=click.IntRange(1), default=300, show_default=True, metavar="N", help="For each cell."
)
@click.option("--jobs", type=click.IntRange(1, 256), default=1, metavar="N", help="Local processes.")
@shared.saving
@shared.as_json
def sweep(**options: Any) -> int:
    """Fuzz an operator in every build of the triage matrix. impl=A,B compares two built-in variants."""
    from pulp_sim.findings.summary import Summary
    from pulp_sim.fuzz.campaign import Limits
    from pulp_sim.report.triage import show_sweep, sweep_json
    from pulp_sim.triage.sweep import sweep as run_sweep

    op, given = arguments.split_words(options)
    runner, *others = arguments.runners_of(options, arguments.named(op), given, INTERPRETER_FIRST)
    if others:
        names = ", ".join(each.kernel.label or "the usual one" for each in (runner, *others))
        raise Error(f"sweep takes one kernel, and there are several: {names}; see --entry")
    with progress("sweeping", 1.0) as advance:
        cells = run_sweep(
            runner,
            given,
            options["step"],
            options["seed"],
            Limits(options["cases"], jobs=options["jobs"]),
            advance,
        )
    total = Summary()
    for cell in cells:
        if cell.summary:
            cell.summary.findings = keep_for_replay(cell.runner, cell.summary.findings, options["save_to"])
            total.merge(cell.summary)
    if not options["as_json"]:
        show_sweep(cells)
    return conclude(total.unless_cut_short(), options, matrix=sweep_json(cells))
