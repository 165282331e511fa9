"""The verb that writes and compares golden vectors."""

from dataclasses import dataclass

import click

from pulp_sim.cli import arguments
from pulp_sim.cli import options as shared
from pulp_sim.cli.outcome import conclude
from pulp_sim.cli.requests import Input, Inputs, Operators, Output, Request
from pulp_sim.model.case import DATA_KINDS
from pulp_sim.report.terminal import print_json, say
from pulp_sim.support.errors import Error


@dataclass(frozen=True, kw_only=True)
class GoldenRequest(Request):
    writes_header = True

    words: Inputs
    operators: Operators
    output: Output
    step: str | None
    data: str
    seed: int
    inputs: Input
    memory: str
    prefix: str
    compare: Input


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
def golden(request: GoldenRequest) -> int:
    """Write inputs, expected outputs and error bounds. It needs no compiler."""
    from pulp_sim.golden.archive import read_arrays
    from pulp_sim.golden.header import refuse_large_header
    from pulp_sim.golden.vectors import Golden, is_golden

    words, output, compare = request.words, request.output or "", request.compare
    if bool(output) == bool(compare):
        raise Error("golden takes either -o FILE or --compare OUTPUTS.npz")
    if len(words) == 1 and words[0].lower().endswith(".npz"):
        if compare and not is_golden(words[0]) and is_golden(compare):
            words, compare = (compare,), words[0]
        arguments.note_ignored("the golden file holds the data", "data", "seed", "inputs")
        vectors = arguments.golden_file(request.operators, words[0])
    else:
        op, given = arguments.operator_in(words, request.operators)
        catalog = arguments.catalog_of(request.operators)
        found = catalog.find(arguments.named(op))
        if output.lower().endswith(".h"):  # before the work of making them
            refuse_large_header(found.element_count(found.parse(given), request.step))
        inputs = read_arrays(request.inputs) if request.inputs else None
        vectors = Golden.make(
            found,
            step=request.step,
            data=request.data,
            seed=request.seed,
            inputs=inputs,
            params=given,
        ).made_with(catalog.files if found.name in catalog.own else ())
    if compare:
        return conclude(vectors.compare(read_arrays(compare), step=request.step), request.reports)
    vectors.save(output, prefix=request.prefix, memory=request.memory)
    if request.reports.as_json:
        print_json({"verdict": "pass", "output": output, **vectors.provenance()})
    else:
        say(f"wrote {output}: {' '.join(vectors.inputs)} in, {' '.join(vectors.outputs)} out")
    return 0
