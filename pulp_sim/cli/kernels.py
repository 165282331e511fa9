"""The verbs that hold kernels to their golden models."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from pulp_sim.cli import arguments
from pulp_sim.cli import options as shared
from pulp_sim.cli.options import Options
from pulp_sim.cli.signals import interrupted_status
from pulp_sim.model.case import DATA_KINDS
from pulp_sim.model.engine import INTERPRETER_FIRST, UNICORN, choose_engine
from pulp_sim.report.terminal import note, print_json, progress, say
from pulp_sim.support.errors import Error

if TYPE_CHECKING:
    from pulp_sim.golden.vectors import Golden
    from pulp_sim.model.finding import Finding
    from pulp_sim.model.summary import Summary
    from pulp_sim.testing.runner import CaseRunner

kernel_options = shared.group(
    shared.operator,
    shared.step,
    shared.users_kernels,
    shared.compiler(),
    shared.cores(),
    shared.running,
    shared.seed,
)
outputs = shared.group(shared.saving, shared.junit, shared.as_json)


def keep_for_replay(runner: "CaseRunner", findings: "Sequence[Finding]", folder: str) -> "list[Finding]":
    from pulp_sim.testing.saved import save_case

    try:
        return [save_case(runner, finding, folder) for finding in findings]
    except Error as error:  # the findings matter more than their files
        note(f"{error}; see --save-to")
        return list(findings)


def conclude(
    summary: "Summary", options: Options, show: Callable[[], None] | None = None, **more: Any
) -> int:
    from pulp_sim.report.checks import show_summary

    status = None
    if options.get("junit"):  # first, so that the file is there even if nobody reads the output
        from pulp_sim.report.junit import write_junit

        try:
            write_junit(options["junit"], summary)
        except Error as error:
            note(f"error: {error}")
            status = 2
    if options["as_json"]:
        print_json(summary.to_json() | more)
    elif show:
        show()
    else:
        show_summary(summary)
    return status or status_of(summary)


def _golden_file(options: Options, path: str) -> "Golden":
    from pulp_sim.golden.vectors import Golden, stored_operator

    own = arguments.catalog_of(options).own
    return Golden.load(path, own.get(stored_operator(path) or "") if own else None)


def status_of(summary: "Summary") -> int:
    if summary.error or not (summary.cases or summary.interrupted):
        note(f"error: {summary.error or summary.why_nothing_ran()}")
        return 1 if summary.findings else 2
    return 1 if summary.findings else interrupted_status() if summary.interrupted else 0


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
    from pulp_sim.model.summary import Summary
    from pulp_sim.testing.check import carry_out, plan

    op, given = arguments.split_words(options)
    if options["golden"]:
        from pulp_sim.golden.vectors import check_stored

        arguments.note_ignored("the golden file holds the data", "data", "seed", "inputs", "boundaries")
        stored, summary = _golden_file(options, options["golden"]), Summary()
        if stored.op not in arguments.catalog_of(options).own and (files := stored.provenance().get("ops")):
            raise Error(
                f"{options['golden']} is for an operator of your own; add --ops {' --ops '.join(files)}"
            )
        types = {"dtype": stored.params.get("dtype", "float32")}
        for runner in arguments.runners_of(options, op or stored.op, types, UNICORN):
            summary.merge(check_stored(runner, stored, given, options["step"]))
        return conclude(summary.unless_cut_short(), options)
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
    with progress("checking", sum(len(planned.cases) for _, planned in plans)) as advance:
        for runner, planned in plans:
            advance(0, runner.kernel.op.name)
            part = carry_out(runner, planned, lambda *_: advance())
            part.findings = keep_for_replay(runner, part.findings, options["save_to"])
            summary.merge(part)
            if summary.interrupted:
                break
    return conclude(summary.unless_cut_short(), options)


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
    campaign = Campaign(
        arguments.runners_of(options, op, given, INTERPRETER_FIRST),
        given,
        options["step"],
        options["seed"],
        limits,
        options["data"],
    )
    with progress("fuzzing", 1.0) as advance:
        summary = campaign.run(advance)
    summary.findings = [
        saved
        for f in summary.findings
        for saved in keep_for_replay(campaign.runner_of(f), [f], options["save_to"])
    ]
    return conclude(summary, options)


@click.command()
@click.argument("path", metavar="CASE.json")
@click.option("--kernels", multiple=True, metavar="FILE.c", help="Other sources than the saved ones.")
@shared.ops
@shared.compiler()
@shared.engine
@shared.junit
@shared.as_json
def replay(**options: Any) -> int:
    """Run a saved case again, with the sources as they are now."""
    from dataclasses import replace

    from pulp_sim.testing.check import Plan, carry_out

    runner, case = arguments.saved_case(
        options, options["path"], choose_engine(options["engine"], auto=UNICORN)
    )
    summary = carry_out(runner, Plan([case])).unless_cut_short()
    summary.findings = [replace(finding, replay=options["path"]) for finding in summary.findings]
    return conclude(summary, options)


@click.command()
@shared.operator
@click.option("-o", "--output", metavar="FILE", help="FILE.npz, or a C header FILE.h.")
@shared.step
@click.option("--data", type=click.Choice(DATA_KINDS), default="real", show_default=True)
@shared.seed
@click.option("--inputs", metavar="FILE.npz", help="Your own input tensors.")
@click.option(
    "--memory",
    type=click.Choice(["l1", "l2"], case_sensitive=False),
    default="l2",
    help="PI_L1 or PI_L2 (default) for a header's arrays.",
)
@click.option(
    "--prefix", default="golden", show_default=True, metavar="NAME", help="Of the names in a header."
)
@click.option(
    "--compare",
    metavar="OUTPUTS.npz",
    help="Judge outputs captured elsewhere against OP's, or against a golden FILE.npz named in its place.",
)
@shared.as_json
def golden(**options: Any) -> int:
    """Write inputs, expected outputs and error bounds. It needs no compiler."""
    from pulp_sim.golden.header import refuse_large_header
    from pulp_sim.golden.vectors import Golden, is_golden, read_arrays

    if bool(options["output"]) == bool(options["compare"]):
        raise Error("golden takes either -o FILE or --compare OUTPUTS.npz")
    if len(words := options["words"]) == 1 and words[0].lower().endswith(".npz"):
        if options["compare"] and not is_golden(words[0]) and is_golden(options["compare"]):
            words, options["compare"] = [options["compare"]], words[0]
        arguments.note_ignored("the golden file holds the data", "data", "seed", "inputs")
        vectors = _golden_file(options, words[0])
    else:
        op, given = arguments.split_words(options)
        catalog = arguments.catalog_of(options)
        found = catalog.find(arguments.named(op))
        if (options["output"] or "").lower().endswith(".h"):  # before the work of making them
            refuse_large_header(found.element_count(found.parse(given), options["step"]))
        inputs = read_arrays(options["inputs"]) if options["inputs"] else None
        vectors = Golden.make(
            found,
            step=options["step"],
            data=options["data"],
            seed=options["seed"],
            inputs=inputs,
            params=given,
        ).made_with(catalog.files if found.name in catalog.own else ())
    if options["compare"]:
        return conclude(vectors.compare(read_arrays(options["compare"]), step=options["step"]), options)
    vectors.save(options["output"], prefix=options["prefix"], memory=options["memory"])
    if options["as_json"]:
        print_json({"verdict": "pass", "output": options["output"], **vectors.provenance()})
    else:
        say(f"wrote {options['output']}: {' '.join(vectors.inputs)} in, {' '.join(vectors.outputs)} out")
    return 0
