"""What the gate has found out: what is known, what is fixed, and how the cases of each step have changed."""

from collections.abc import Mapping
from typing import Any

from pulp_sim.findings.summary import Change, Summary
from pulp_sim.report.findings import finding_json, title_of
from pulp_sim.report.terminal import note, say, table
from pulp_sim.support.text import plural, short_path


def _kernel_of(scope: Mapping[str, Any]) -> str:
    own = " ".join(filter(None, (scope.get("entry"), scope.get("variant"))))
    return str(scope["op"]) + f" ({own})" * bool(own)


def _title(entry: Mapping[str, Any]) -> str:
    return (f"{_kernel_of(entry)} {entry['step']}: " if entry.get("op") else "") + str(entry["message"])


def show_gate(summary: Summary, *, err: bool = False) -> None:
    for finding in summary.known:
        say(
            f"known    {title_of(finding)}" + "".join(f" at {top}" for top in finding.site.frames[:1]),
            err=err,
        )
    for entry in summary.fixed:
        say(f"fixed    {_title(entry)}", err=err)
    for entry in summary.changed:
        say(f"changed  {_title(entry)}; some of its cases now pass, or fail in another way", err=err)
    rows = [
        (_kernel_of(scope), scope["step"], *(counts[change] for change in Change))
        for scope, counts in summary.changes
        if scope and counts.total() > counts[Change.STILL_FAILS]
    ]
    if rows:
        say()
        table(("cases of", "step", *(change.replace("_", " ") for change in Change)), rows, left=2)
        say()


def note_saved(summary: Summary) -> None:
    if summary.saved:
        path, entries = summary.saved
        partly = "; the rest was not reached, and stays as it was" * summary.interrupted
        note(f"{short_path(path)} now lists {plural(entries, 'known finding')}{partly}")


def gate_counts(summary: Summary) -> list[str]:
    counts = {"known": len(summary.known), "fixed": len(summary.fixed), "changed": len(summary.changed)}
    return [f"{count:,} {name}" for name, count in counts.items() if count]


def gate_json(summary: Summary) -> dict[str, Any]:
    return {
        "known": list(map(finding_json, summary.known)),
        "fixed": summary.fixed,
        "changed": summary.changed,
        "changes": [
            scope | {change: counts[change] for change in Change} for scope, counts in summary.changes
        ],
    }
