"""The verbs that describe pulp-sim and this machine."""

import click

from pulp_sim.cli import options as shared
from pulp_sim.report.terminal import print_json, table


@click.command("list")
@click.argument("op", required=False)
@shared.as_json
def list_operators(op: str | None, as_json: bool) -> int:
    """Show the operators and their default parameters, or one in detail."""
    from pulp_sim.ops.registry import all_ops, find_op
    from pulp_sim.report.checks import operators_json, show_operators

    ops = [find_op(op)] if op else list(all_ops().values())
    if as_json:
        print_json({"operators": operators_json(ops)})
    else:
        show_operators(ops, in_detail=bool(op))
    return 0


@click.command()
@shared.as_json
def doctor(as_json: bool) -> int:
    """Try the cache, each compiler and the emulator, and name what is missing."""
    from pulp_sim.testing.doctor import examine

    found = list(examine())
    healthy = all(diagnosis.status != "broken" for diagnosis in found)
    if as_json:
        print_json({"verdict": "pass" if healthy else "fail", "checks": [each._asdict() for each in found]})
    else:
        table(("", "status", ""), found, left=3)
    return 0 if healthy else 2
