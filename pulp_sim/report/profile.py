"""Where the cycles went: by function and by line, and beside the source or the assembly."""

import itertools
import linecache
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from pulp_sim.model.cycles import Cycles
from pulp_sim.model.site import Frame
from pulp_sim.report.terminal import say, table
from pulp_sim.support.text import short_path

_PROFILE_ROWS = 15
_ANNOTATED_SHARE = 0.01  # a file or a function with less of the cycles is left out
_LINES_AROUND = 2


def _causes(stalls: Mapping[str, int]) -> str:
    return ", ".join(f"{cause} {cycles:,}" for cause, cycles in Counter(stalls).most_common())


def show_profile(title: str, cycles: Cycles, annotate: Collection[str], *, err: bool = False) -> None:
    say(f"\nprofile of {title}: cycles while awake, summed over the cores", err=err)
    for by_line in (False, True):
        rows, stalls = cycles.profile(by_line=by_line), cycles.stalls(by_line=by_line)
        total = sum(row.cycles for row in rows)
        cells = [
            (row.where, row.cycles, f"{row.cycles / total:.1%}", row.instructions, _causes(stalls[row.where]))
            for row in rows[:_PROFILE_ROWS]
        ]
        say(err=err)
        table(
            ("line" if by_line else "function", "cycles", "share", "instructions", "stalls"),
            cells,
            last_left=1,
            err=err,
        )
    if "source" in annotate:
        _show_source(cycles, err)
    if "assembly" in annotate:
        _show_assembly(cycles, err)


def _show_source(cycles: Cycles, err: bool) -> None:
    spent: dict[str, Counter[int]] = {}
    stalls: dict[tuple[str, int], Counter[str]] = {}
    listing = cycles.listing()
    for each in listing:
        if each.where.file and each.where.line:
            spent.setdefault(each.where.file, Counter())[each.where.line] += each.spent.cycles
            stalls.setdefault((each.where.file, each.where.line), Counter()).update(each.spent.stalls)
    least = _ANNOTATED_SHARE * sum(each.spent.cycles for each in listing)
    for file, lines in sorted(spent.items(), key=lambda item: -item[1].total()):
        if lines.total() < least:
            break
        shown = sorted({n for line in lines for n in range(line - _LINES_AROUND, line + _LINES_AROUND + 1)})
        rows = [
            (
                lines[n] or "",
                f"{n}",
                _causes(stalls.get((file, n), {})),
                linecache.getline(file, n).rstrip().expandtabs(4),
            )
            for n in shown
            if n in lines or linecache.getline(file, n)
        ]
        say(err=err)
        table(("cycles", "line", "stalls", short_path(file)), rows, left=0, last_left=2, err=err)


def _show_assembly(cycles: Cycles, err: bool) -> None:
    listing = cycles.listing()
    least = _ANNOTATED_SHARE * sum(each.spent.cycles for each in listing)
    for function, group in itertools.groupby(listing, lambda each: each.function):
        rows = [
            (
                e.spent.cycles,
                e.spent.instructions,
                f"{e.address:08x}",
                e.text,
                _causes(e.spent.stalls),
                e.where,
            )
            for e in group
        ]
        if sum(row[0] for row in rows) >= least:
            say(err=err)
            table(
                ("cycles", "runs", "address", function, "stalls", "line"), rows, left=0, last_left=3, err=err
            )


def profile_json(cycles: Cycles, annotate: Collection[str]) -> dict[str, list[dict[str, Any]]]:
    profile = {}
    for name, by_line in ("functions", False), ("lines", True):
        stalls = cycles.stalls(by_line=by_line)
        profile[name] = [
            {**_place(at), "cycles": spent, "instructions": count, "stalls": dict(stalls[at])}
            for at, spent, count in cycles.profile(by_line=by_line)
        ]
    if "assembly" in annotate:
        profile["assembly"] = [
            {**_place(each.where), "address": each.address, "text": each.text, **each.spent._asdict()}
            for each in cycles.listing()
        ]
    return profile


def _place(at: Frame) -> dict[str, Any]:
    return {"function": at.function, "file": at.file and short_path(at.file), "line": at.line}
