"""The outcome of checking cases."""

from collections.abc import Iterable, Mapping
from typing import Any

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


def show_known(known: Iterable[Finding], fixed: Iterable[Mapping[str, Any]], *, err: bool = False) -> None:
    for finding in known:
        about = f"{finding.case.subject} {finding.case.step}: " if finding.case else ""
        where = f" at {finding.site.frames[0]}" if finding.site.frames else ""
        say(f"known  {about}{finding.message}{where}", err=err)
    for entry in fixed:
        about = f"{entry['op']} {entry['step']}: " if entry.get("op") else ""
        say(f"fixed  {about}{entry['message']}; --save-known takes it off the list", err=err)


def show_summary(summary: Summary) -> None:
    found = summary.findings
    show_findings(summary.warnings)
    show_findings(found)
    excused = _steps_of(summary.known) - _steps_of(found)
    rows = [
        (
            op,
            step,
            "known" if (op, step) in excused else "FAIL" if t.failed else "pass" if t.cases else "-",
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
    show_known(summary.known, summary.fixed)
    counts = [plural(summary.cases, "case"), plural(len(found), "finding")]
    counts += [plural(len(summary.warnings), "warning")] * bool(summary.warnings)
    counts += [f"{len(summary.known):,} known"] * bool(summary.known)
    counts += [f"{len(summary.fixed):,} fixed"] * bool(summary.fixed)
    counts += [f"{summary.unsupported:,} unsupported{' (--strict)' * summary.is_strict}"] * bool(
        summary.unsupported
    )
    ending = ", interrupted" if summary.interrupted else ""
    say(f"{'PASS' if summary.ok else 'FAIL'}  {', '.join(counts)} in {summary.seconds:.1f} s{ending}")


def _steps_of(findings: Iterable[Finding]) -> set[tuple[str, str]]:
    return {(each.case.subject, each.case.step) for f in findings for each in (f, *f.symptoms) if each.case}
