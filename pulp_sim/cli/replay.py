"""The verb that runs saved cases again, as a regression suite or for a close look at one."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pulp_sim.cli import arguments, debugging
from pulp_sim.cli import options as shared
from pulp_sim.cli.outcome import conclude
from pulp_sim.cli.requests import Building, Inputs, Inspecting, Operators, Output, Request
from pulp_sim.model.engine import UNICORN, choose_engine
from pulp_sim.report.terminal import GuestOutput, note, say
from pulp_sim.support.errors import Error
from pulp_sim.support.files import write_atomically
from pulp_sim.support.text import short_path

if TYPE_CHECKING:
    from pulp_sim.cases.loop import Comparer
    from pulp_sim.cases.runner import CaseRunner
    from pulp_sim.findings.finding import Finding
    from pulp_sim.findings.summary import Summary
    from pulp_sim.model.case import Case


@dataclass(frozen=True, kw_only=True)
class ReplayRequest(Request):
    paths: Inputs
    kernels: Inputs
    operators: Operators
    building: Building
    engine: str
    dump: Output
    watch: tuple[str, ...]
    inspecting: Inspecting

    @property
    def looks_closely(self) -> bool:
        return bool(self.dump or self.watch or self.inspecting.trace) or self.inspecting.gdb is not None


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="CASE.json|DIR...")
@click.option("--kernels", multiple=True, metavar="FILE.c", help="Other sources than the saved ones.")
@shared.ops
@shared.compiler()
@shared.engine
@click.option(
    "--dump", metavar="FILE.npz", help="Write inputs, outputs, scratch, expected values and bounds."
)
@click.option(
    "--watch", multiple=True, metavar="'y[0,1]'", help="List every access to that element. Repeatable."
)
@shared.inspecting
@shared.known
@shared.strict
@shared.junit
@shared.sarif
@shared.maps
@shared.as_json
def replay(request: ReplayRequest) -> int:
    """Run saved cases again, with the sources as they are now."""
    summary, more = _replayed(request)
    return conclude(summary, request.reports, **more)


def _replayed(request: ReplayRequest) -> "tuple[Summary, dict[str, Any]]":
    """With the keys that a close look adds to the JSON."""
    from pulp_sim.cases.plan import Plan, carry_out
    from pulp_sim.cases.saved import saved_cases_in
    from pulp_sim.findings.summary import Summary

    paths = [
        str(each)
        for path in request.paths
        for each in (saved_cases_in(path) if Path(path).is_dir() else [path])
    ]
    if not paths:
        raise Error(f"there is no saved case in {' or '.join(request.paths)}")
    if request.looks_closely and paths[1:]:
        raise Error(f"--dump, --watch, --trace and --gdb take one case, and these are {len(paths)}")
    if request.gating.save_known:
        raise Error("--save-known needs the search of check, fuzz or audit")
    engine, gate = (
        choose_engine(request.engine, auto=UNICORN),
        arguments.gate_of(request.gating, "replay", {}),
    )
    summary, more = Summary(), dict[str, Any]()
    for path in paths:
        try:
            runner, case = arguments.saved_case(
                path, request.operators, request.building, engine, request.kernels
            )
            if request.looks_closely:
                part = _looked_at(runner, case, request, more, gate.comparer(runner))
            else:
                part = carry_out(runner, Plan([case]), comparer=gate.comparer(runner))
        except Error as error:
            if not paths[1:]:
                raise
            note(f"error: {error}")
            summary.error = "some cases could not be run"
            continue
        part.findings = [replace(f, replay=short_path(path)) if _is_of(f, case) else f for f in part.findings]
        summary.merge(part)
        if summary.interrupted:
            break
    return summary.unless_cut_short(), more


def _is_of(finding: "Finding", case: "Case") -> bool:
    """The gate also runs the cases of its record."""
    return finding.case is not None and any(
        finding.case.params == each.params for each in (*case.earlier, case)
    )


def _looked_at(
    runner: "CaseRunner",
    case: "Case",
    request: ReplayRequest,
    more: dict[str, Any],
    comparer: "Comparer | None",
) -> "Summary":
    """`more` gets the keys that this adds to the JSON."""
    from pulp_sim.cases.inspect import arrays_of, elements_named
    from pulp_sim.cases.plan import Plan, carry_out
    from pulp_sim.findings.result import Result
    from pulp_sim.golden.archive import pack_arrays
    from pulp_sim.report.findings import site_json
    from pulp_sim.sim.observers.observing import Access

    def report(access: Access) -> None:
        if request.reports.as_json:
            more["accesses"].append(access._asdict() | site_json(access.site) | {"site": str(access.site)})
        else:
            where = access.site.frames[0] if access.site.frames else "in the runtime"
            say(f"{access.site.who:<8} {access.verb:<9} {f'{access.element} = {access.value}':<32} {where}")

    def dump(case: "Case", result: Result) -> None:
        if request.dump:
            arrays = arrays_of(runner, case, result)
            write_atomically(request.dump, pack_arrays(arrays))
            note(f"wrote {request.dump}: {' '.join(arrays)}")

    debugger, watched = None, [elements_named(runner, case, text) for text in request.watch]
    more |= {"accesses": []} if watched else {}
    if request.inspecting.gdb is not None:
        elf = runner.program_for(case, runner.call_for(case)).elf
        rehearsal = runner.run(case)
        debugger = debugging.debugger_of(
            request.inspecting.gdb, request.engine, elf, rehearsal, len(rehearsal.earlier) + 1
        )
    trace = debugging.trace_of(request.inspecting.trace, GuestOutput(), as_json=request.reports.as_json)
    watch = (watched, report) if watched else None
    observing = replace(runner.driver.observing, trace=trace, watch=watch, scratch=True, debugger=debugger)
    summary = carry_out(runner.observing(observing), Plan([case]), dump, comparer)
    if debugger:
        debugger.finish(int(not summary.ok))
    return summary
