"""What a network did on the cluster: as text, HTML for a notebook, JSON and a picture."""

import html
from typing import Any

from pulp_sim.findings.result import Failure
from pulp_sim.network.layer import Row
from pulp_sim.network.session import Session
from pulp_sim.ops.op import STEPS
from pulp_sim.report.findings import finding_json
from pulp_sim.report.plot import drawing, plot_format
from pulp_sim.report.terminal import JSON_FORMAT, table_text
from pulp_sim.support.errors import Unsupported
from pulp_sim.support.files import StrPath
from pulp_sim.support.text import plural, printable, short_path

_HEADER = "layer", "op", "step", "memory", "result", "calls", "cycles", "MAC/cycle", "peak L1"
_WORDS = 5  # of those columns


class NetworkReport:
    """`rows` are in the order in which they first ran, and `findings` in that in which they occurred."""

    def __init__(self, session: Session) -> None:
        self.rows = session.rows
        self.findings, self.warnings = list(session.findings), list(session.warnings)
        self.fallbacks, self.notes = list(session.fallbacks), list(session.notes)
        if len(batches := sorted({row.batch for row in self.rows if row.calls})) > 1:
            self.notes.append(f"the rows are from batches of different sizes: {', '.join(map(str, batches))}")
        self.first_wrong: Row | None = next(
            (row for row in self.rows if row.finding and row.finding.case is self.findings[0].case), None
        )
        self._l1 = session.library.target.l1

    @property
    def ok(self) -> bool:
        return self._has_run and not self.findings

    @property
    def _has_run(self) -> bool:
        return any(row.calls for row in self.rows)

    @property
    def cycles(self) -> int | None:
        """None unless every row has cycles."""
        counts = [row.cycles for row in self.rows if row.cycles is not None]
        return sum(counts) if counts and len(counts) == len(self.rows) else None

    @property
    def macs(self) -> int:
        return sum(row.macs for row in self.rows)

    @property
    def l1_peak(self) -> int:
        return max((row.l1_peak for row in self.rows), default=0)

    @property
    def kernels(self) -> str:
        """Whose kernels the rows tested."""
        own = [row for row in self.rows if not row.built_in]
        if not own:
            return "built-in" if self.rows else "none"
        files = ", ".join(dict.fromkeys(short_path(path) for row in own for path in row.sources))
        others = len(self.rows) - len(own)
        return f"{files} in {plural(len(own), 'step')}, and built-in in {others}" if others else files

    def assert_ok(self) -> None:
        __tracebackhide__ = True
        if self.findings:
            raise Failure(self.findings)
        if not self._has_run:
            raise Unsupported("no layer has run on the cluster")

    def to_json(self) -> dict[str, Any]:
        return {
            "format": JSON_FORMAT,
            "verdict": "pass" if self.ok else "fail",
            **{name: getattr(self, name) for name in ("cycles", "macs", "l1_peak", "kernels", "notes")},
            "rows": [row.to_json() for row in self.rows],
            **{name: list(map(finding_json, getattr(self, name))) for name in ("findings", "warnings")},
            "first_wrong": self.first_wrong and self.first_wrong.to_json(),
            "fallbacks": [each._asdict() for each in self.fallbacks],
        }

    def _cells(self) -> list[list[str]]:
        def figures(calls: int, cycles: int | None, macs: int, l1_peak: int) -> list[str]:
            speed = f"{macs / cycles:.2f}" if macs and cycles else ""
            return [f"{calls:,}", f"{cycles:,}" if cycles else "", speed, f"{l1_peak:,}"]

        cells = [
            [
                row.layer,
                row.op,
                row.step,
                row.memory,
                "pass" * bool(row.calls) if row.ok else "FAIL",
                *figures(row.calls, row.cycles, row.macs, row.l1_peak),
            ]
            for row in self.rows
        ]
        calls = sum(row.calls for row in self.rows)
        return [
            *cells,
            ["total", *[""] * (_WORDS - 1), *figures(calls, self.cycles, self.macs, self.l1_peak)],
        ]

    def _below(self) -> str:
        lines = [f"kernels: {self.kernels}"]
        lines += [
            f"stays in PyTorch: {function} in layer {layer}, since {why}"
            for layer, function, why in self.fallbacks
        ]
        lines += [f"note: {note}" for note in self.notes]
        lines += [f"\n{each}\n" for each in (*self.warnings, *self.findings)]
        if wrong := self.first_wrong:
            lines.append(f"FAIL  the first that is wrong is {wrong.step} of layer {wrong.layer} ({wrong.op})")
        elif self.ok:
            lines.append(f"PASS  {plural(len(self.rows), 'step')} of layers, with 0 findings")
        else:
            lines.append("no layer has run on the cluster")
        return printable("\n".join(lines))

    def __repr__(self) -> str:
        return f"{table_text(_HEADER, self._cells(), left=_WORDS)}\n{self._below()}"

    def _repr_html_(self) -> str:
        def line(tag: str, cells: Any) -> str:
            sides = ["left"] * _WORDS + ["right"] * (len(_HEADER) - _WORDS)
            parts = (
                f'<{tag} style="text-align:{side}">{html.escape(printable(cell))}</{tag}>'
                for cell, side in zip(cells, sides, strict=True)
            )
            return f"""<tr{' style="color:#d62728"' * (cells[_WORDS - 1] == "FAIL")}>{"".join(parts)}</tr>"""

        *body, total = self._cells()
        rows = "".join([line("th", _HEADER), *(line("td", cells) for cells in body), line("th", total)])
        return f"<table>{rows}</table><pre>{html.escape(self._below())}</pre>"

    def plot(self, path: StrPath | None = None) -> Any:
        """A matplotlib figure of each layer's cycles and peak L1, which is also written to `path`."""
        plot_format(path or "plot.png")
        layers: dict[str, list[Row]] = {}
        for row in self.rows:
            layers.setdefault(printable(f"{row.layer} {row.op}"), []).append(row)
        with drawing(path, 10, 1.6 + 0.22 * len(layers)) as figure:
            time, memory = figure.subplots(1, 2, sharey=True, width_ratios=[3, 1])
            places, left = range(len(layers)), [0] * len(layers)
            for step in STEPS:
                widths = [
                    sum(row.cycles or 0 for row in rows if row.step == step) for rows in layers.values()
                ]
                time.barh(places, widths, left=left, label=step)
                left = [start + width for start, width in zip(left, widths, strict=True)]
            memory.barh(
                places, [max(row.l1_peak for row in rows) / 1024 for rows in layers.values()], color="0.6"
            )
            memory.axvline(self._l1 / 1024, color="black", linestyle=":")
            time.set_yticks(places, list(layers), fontsize="small")
            for label, rows in zip(time.get_yticklabels(), layers.values(), strict=True):
                label.set_color("black" if all(row.ok for row in rows) else "tab:red")
            time.set(xlabel="cycles", ylim=(len(layers) - 0.4, -0.6))
            memory.set(xlabel="peak L1 in KiB")
            for axes in time, memory:
                axes.spines[["top", "right"]].set_visible(False)
            figure.legend(loc="outside upper center", ncols=3, frameon=False)
        return figure
