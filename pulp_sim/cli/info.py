"""The verbs that describe pulp-sim and this machine."""

from pathlib import Path
from typing import Any

import click

from pulp_sim.cli import arguments
from pulp_sim.cli import options as shared
from pulp_sim.report.terminal import print_json, say, table


@click.command("list")
@shared.operator
@shared.as_json
def list_operators(**options: Any) -> int:
    """Show the operators and their default parameters, or one with its tensors and C functions."""
    from pulp_sim.kernels.signature import describe_step
    from pulp_sim.report.operators import operator_json, show_operator, show_operators

    (name, given), catalog = arguments.split_words(options), arguments.catalog_of(options)
    arguments.do_without_own_operators(options, [])
    if name:
        op = catalog.find(name)
        params = op.parse(given)
        steps = [
            describe_step(each, step, params)
            for each in catalog.kernels_of(op)
            for step in each.steps() or op.steps
        ]
        if options["as_json"]:
            print_json({"operators": [operator_json(op, params, steps)]})
        else:
            show_operator(op, params, steps)
    elif options["as_json"]:
        print_json({"operators": [operator_json(op, op.defaults) for op in catalog.ops.values()]})
    else:
        show_operators(catalog.ops.values())
    return 0


@click.command()
@click.argument("folder", default=".", metavar="[DIR]", type=click.Path(exists=True, file_okay=False))
@click.option("--revoke", is_flag=True, help="Take the permission back.")
def trust(folder: str, revoke: bool) -> int:
    """Let a folder's configuration and saved cases run code: operators files, and a compiler by path."""
    from pulp_sim.support.trust import set_trust

    set_trust(path := Path(folder).resolve(), is_trusted=not revoke)
    say(f"the configuration and the saved cases in {path} may {'no longer' if revoke else 'now'} run code")
    return 0


@click.command()
@shared.as_json
def doctor(as_json: bool) -> int:
    """Try the cache, each compiler and the emulator, and name what is missing."""
    from pulp_sim.check.doctor import examine

    found = list(examine())
    healthy = all(diagnosis.status != "broken" for diagnosis in found)
    if as_json:
        print_json({"verdict": "pass" if healthy else "fail", "checks": [each._asdict() for each in found]})
    else:
        table(("", "status", ""), found, left=3)
    return 0 if healthy else 2
