"""The table of an audit."""

import textwrap
from collections import Counter

from pulp_sim.audit.result import Audit
from pulp_sim.report.checks import show_findings, show_known
from pulp_sim.report.terminal import say, table
from pulp_sim.support.text import plural, short_path

_WIDTH = 100


def show_audit(audit: Audit) -> None:
    summary = audit.summary
    show_findings(summary.findings)
    homonyms = Counter(row.function for row in audit.rows if not row.variant)
    rows = [
        (
            row.function
            + f" in {short_path(row.file)}" * (homonyms[row.function] > 1)
            + f" -D{row.variant}" * bool(row.variant),
            row.op,
            "FAIL" if row.causes else "pass",
            plural(len(row.causes), "cause") if row.causes else "",
            row.cases,
        )
        for row in audit.rows
        if row.cases
    ]
    table(("entry point", "operator", "result", "", "cases"), rows, left=4)
    by_reason: dict[str | None, list[str]] = {}
    for row in audit.rows:
        if not row.cases and not row.variant:
            by_reason.setdefault(row.reason, []).append(row.function)
    for reason, names in by_reason.items():
        say(f"\nnot covered: {reason}")
        say(textwrap.indent(textwrap.fill(" ".join(names), _WIDTH), "  "))
    say()
    for file, error in audit.broken_files.items():
        say(f"{short_path(file)} does not compile: {error}")
    for text in summary.notes:
        say(f"note: {text}")
    show_known(summary.known, summary.fixed)
    counts = Counter(row.status for row in audit.rows if row.cases or not row.variant)
    totals = ", ".join(f"{counts[status]:,} {status}" for status in ("passed", "failed", "not covered"))
    facts = f"{plural(len(summary.findings), 'finding')} in {plural(summary.cases, 'case')}"
    ending = ", interrupted" * summary.interrupted
    if summary.is_strict and summary.unsupported:
        ending += f", {summary.unsupported:,} unsupported (--strict)"
    say(f"{'PASS' if summary.ok else 'FAIL'}  {totals}; {facts} in {summary.seconds:.0f} s{ending}")
