"""The outcome of checking cases."""

from collections.abc import Iterable

from pulp_sim.model.finding import Finding
from pulp_sim.model.summary import Summary
from pulp_sim.report.terminal import say, table
from pulp_sim.support.text import plural

SHOWN = 20


def show_findings(findings: Iterable[Finding], *, err: bool = False) -> None:
    findings = list(findings)
    for finding in findings[:SHOWN]:
        say(f"{finding}\n", err=err)
    if len(findings) > SHOWN:
        say(f"and {len(findings) - SHOWN} more; --json lists all\n", err=err)


def show_remarks(summary: Summary) -> None:
    for reason, count in summary.reasons.most_common(SHOWN):
        say(f"unsupported ({plural(count, 'case')}): {reason}")
    for struct, fields in summary.zero_fields.items():
        say(f"left at zero in struct {struct}: {' '.join(fields)} (see --set)")
    if (tolerance := summary.tolerance) and (error := summary.largest_error):
        say(
            f"judged with a tolerance of rtol={tolerance.rtol:g} atol={tolerance.atol:g}; "
            f"the largest error was {error.absolute:.3g}, and the largest relative one {error.relative:.3g}"
        )
    for text in summary.notes:
        say(f"note: {text}")


def show_summary(summary: Summary) -> None:
    found = summary.findings
    show_findings(summary.warnings)
    show_findings(found)
    rows = [
        (
            op,
            step,
            "FAIL" if t.failed else "pass" if t.cases else "-",
            t.cases,
            t.failed,
            t.unsupported,
            t.instructions,
        )
        for (op, step), t in summary.tallies.items()
    ]
    table(("operator", "step", "result", "cases", "failed", "unsupported", "instructions"), rows, left=3)
    say()
    show_remarks(summary)
    counts = [plural(summary.cases, "case"), plural(len(found), "finding")]
    counts += [plural(len(summary.warnings), "warning")] * bool(summary.warnings)
    counts += [f"{summary.unsupported:,} unsupported"] * bool(summary.unsupported)
    ending = ", interrupted" if summary.interrupted else ""
    say(f"{'PASS' if summary.ok else 'FAIL'}  {', '.join(counts)} in {summary.seconds:.1f} s{ending}")
