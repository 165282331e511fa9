"""The verbs that hold kernels to their golden models."""

import contextlib
from typing import Any

import click

from pulp_sim.cli import arguments
from pulp_sim.cli import options as shared
from pulp_sim.cli.outcome import conclude, with_saved_cases
from pulp_sim.model.engine import INTERPRETER_FIRST, UNICORN
from pulp_sim.report.terminal import progress
from pulp_sim.support.errors import Error

kernel_options = shared.group(
    shared.operator,
    shared.step,
    shared.users_kernels,
    shared.compiler(),
    shared.cores(),
    shared.running,
    shared.seed,
)
outputs = shared.group(
    shared.saving,
    shared.known,
    shared.since,
    shared.strict,
    shared.junit,
    shared.sarif,
    shared.maps,
    shared.as_json,
)


@click.command()
@kernel_options
@shared.data
@click.option("--inputs", metavar="FILE.npz", help="Run on your own input tensors.")
@click.option("--boundaries", is_flag=True, help="Run the boundary shapes, with the given parameters pinned.")
@click.option("--golden", metavar="FILE.npz", help="Run on the vectors stored in this file.")
@outputs
def check(**options: Any) -> int:
    """Run kernels on the cluster and compare them with the golden model.

    With parameters it runs that shape; without, the presets and boundary shapes of one operator or of all.
    """
    from pulp_sim.check.parallel import carry_out_all
    from pulp_sim.check.planning import plan
    from pulp_sim.findings.summary import Summary

    op, given = arguments.split_words(options)
    gate = arguments.gate_of(options, "check", given)
    if options["golden"]:
        from pulp_sim.golden.vectors import check_stored

        arguments.note_ignored("the golden file holds the data", "data", "seed", "inputs", "boundaries")
        stored, summary = arguments.golden_file(options, options["golden"]), Summary()
        if stored.op not in arguments.catalog_of(options).own and (files := stored.provenance().get("ops")):
            raise Error(
                f"{options['golden']} is for an operator of your own; add --ops {' --ops '.join(files)}"
            )
        types = {"dtype": stored.params.get("dtype", "float32")}
        for runner in arguments.runners_of(options, op or stored.op, types, UNICORN):
            summary.merge(check_stored(runner, stored, given, options["step"], gate.comparer(runner)))
        return conclude(gate.closed(summary).unless_cut_short(), options)
    inputs = None
    if options["inputs"]:
        from pulp_sim.golden.archive import read_arrays

        op, inputs = arguments.named(op), read_arrays(options["inputs"])
    how = options["step"], options["seed"], options["data"], inputs
    plans = [
        (runner, plan(runner, given, *how, boundaries=options["boundaries"] or not op))
        for runner in arguments.runners_of(options, op, given, UNICORN)
    ]
    summary = Summary()
    with (
        progress("checking", sum(len(planned.cases) for _, planned in plans)) as advance,
        contextlib.closing(carry_out_all(plans, gate.comparer, advance)) as parts,
    ):
        for runner, _ in plans:
            advance(0, runner.kernel.op.name)
            summary.merge(with_saved_cases(options, runner, next(parts)))
            if summary.interrupted:
                break
    return conclude(gate.closed(summary).unless_cut_short(), options)


@click.command()
@kernel_options
@click.option(
    "--cases",
    type=click.IntRange(1),
    metavar="N",
    help="Stop after this many; default 1,000 for each operator.",
)
@click.option(
    "--seconds", type=click.FloatRange(0, min_open=True), metavar="S", help="Stop after this long instead."
)
@shared.workers
@shared.data
@outputs
def fuzz(**options: Any) -> int:
    """Search the shapes of an operator for faults, and shrink each.

    NAME=VALUE fixes a parameter, and NAME=LO..HI gives its range.
    """
    from pulp_sim.fuzz.campaign import Campaign, Limits

    op, given = arguments.split_words(options)
    limits = Limits(options["cases"], options["seconds"], options["jobs"] or 1, options["scheduler"])
    gate = arguments.gate_of(options, "fuzz", given)
    runners = arguments.runners_of(options, op, given, INTERPRETER_FIRST)
    campaign = Campaign(
        runners, given, options["step"], options["seed"], limits, options["data"], gate.comparer
    )
    with progress("fuzzing", 1.0) as advance:
        summary = campaign.run(advance)
    for runner in runners:
        with_saved_cases(options, runner, summary)
    return conclude(gate.closed(summary), options)
