"""The verbs that describe pulp-sim and this machine."""

from dataclasses import dataclass
from pathlib import Path

import click

from pulp_sim.cli import arguments
from pulp_sim.cli import options as shared
from pulp_sim.cli.requests import Inputs, Operators, Request
from pulp_sim.report.terminal import print_json, say, table


@dataclass(frozen=True, kw_only=True)
class ListRequest(Request):
    words: Inputs
    operators: Operators


@click.command("list")
@shared.operator
@shared.as_json
def list_operators(request: ListRequest) -> int:
    """Show the operators and their default parameters, or one with its tensors and C functions."""
    from pulp_sim.kernels.signature import describe_step
    from pulp_sim.report.operators import operator_json, show_operator, show_operators

    name, given = arguments.operator_in(request.words, request.operators)
    catalog = arguments.catalog_of(request.operators)
    if not name:
        arguments.do_without_own_operators(request.operators, [])
    if name:
        op = catalog.find(name)
        params = op.parse(given)
        steps = [
            describe_step(each, step, params)
            for each in catalog.kernels_of(op)
            for step in each.steps() or op.steps
        ]
        if request.reports.as_json:
            print_json({"operators": [operator_json(op, params, steps)]})
        else:
            show_operator(op, params, steps)
    elif request.reports.as_json:
        print_json({"operators": [operator_json(op, op.defaults) for op in catalog.ops.values()]})
    else:
        show_operators(catalog.ops.values())
    return 0


@dataclass(frozen=True, kw_only=True)
class TrustRequest(Request):
    folder: str
    revoke: bool


@click.command()
@click.argument("folder", default=".", metavar="[DIR]", type=click.Path(exists=True, file_okay=False))
@click.option("--revoke", is_flag=True, help="Take the permission back.")
def trust(request: TrustRequest) -> int:
    """Let a folder's configuration and saved cases run code: operators files, and a compiler by path."""
    from pulp_sim.support.trust import set_trust

    path, revoke = Path(request.folder).resolve(), request.revoke
    set_trust(path, is_trusted=not revoke)
    say(f"the configuration and the saved cases in {path} may {'no longer' if revoke else 'now'} run code")
    return 0


@click.command()
@shared.as_json
def doctor(request: Request) -> int:
    """Try the cache, each compiler and the emulator, and name what is missing."""
    from pulp_sim.check.doctor import examine

    found = list(examine())
    healthy = all(diagnosis.status != "broken" for diagnosis in found)
    if request.reports.as_json:
        print_json({"verdict": "pass" if healthy else "fail", "checks": [each._asdict() for each in found]})
    else:
        table(("", "status", ""), found, left=3)
    return 0 if healthy else 2
