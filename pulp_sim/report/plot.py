"""The picture of a benchmark: where the cycles went, and how they fall with more cores."""

import importlib.util
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pulp_sim.report.cycles import labels, title_of
from pulp_sim.support.errors import Error
from pulp_sim.support.files import StrPath, write_atomically
from pulp_sim.testing.bench import Measurement


def plot_format(path: StrPath) -> str:
    """Raises Error if the plot could not be made, so that it can be asked before any work is done."""
    if not importlib.util.find_spec("matplotlib"):
        raise Error("--plot needs matplotlib; install pulp-sim with its extra [plot]")
    if (suffix := Path(path).suffix.lower()) not in (".png", ".svg", ".pdf"):
        raise Error(f"--plot writes .png, .svg or .pdf, not {Path(path).name}")
    return suffix[1:]


def write_plot(path: StrPath, measurements: Sequence[Measurement]) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    scaling = any(measured.speedup for measured in measurements)
    with matplotlib.rc_context({"text.parse_math": False}):
        height = max(4.2 if scaling else 2.6, 1.8 + 0.3 * len(measurements))
        figure = Figure(figsize=(14 if scaling else 10, height), layout="constrained")
        axes = figure.subplots(1, 1 + scaling, squeeze=False, width_ratios=[2, 1][: 1 + scaling])[0]
        figure.suptitle(title_of(measurements))
        _breakdown(axes[0], measurements)
        figure.legend(loc="outside lower center", ncols=10, frameon=False)
        if scaling:
            _scaling(axes[1], measurements)
        figure.savefig(picture := io.BytesIO(), format=plot_format(path), dpi=120)
    write_atomically(path, picture.getvalue())


def _breakdown(axes: Any, measurements: Sequence[Measurement]) -> None:
    rows, left = range(len(measurements)), [0.0] * len(measurements)
    for position, share in enumerate(measurements[0].cycles.shares):
        widths = [m.cycles.shares[share] / m.case.cores for m in measurements]
        if any(widths):
            axes.barh(
                rows, widths, left=left, label=share, color="0.8" if share == "waiting" else f"C{position}"
            )
        left = [start + width for start, width in zip(left, widths, strict=True)]
    for row, m in enumerate(measurements):
        if m.macs:
            axes.annotate(
                f" {m.macs_per_cycle:.2f} MAC/cycle", (left[row], row), va="center", fontsize="small"
            )
    axes.set_yticks(rows, labels(measurements))
    axes.set(xlabel="cycles of an average core", xlim=(0, max(left) * 1.2), ylim=(len(rows) - 0.4, -0.6))
    axes.spines[["top", "right"]].set_visible(False)


def _scaling(axes: Any, measurements: Sequence[Measurement]) -> None:
    cores = sorted({measured.case.cores for measured in measurements})
    firsts = list(
        {measured.series: measured for measured in measurements if measured.case.cores == cores[-1]}.values()
    )
    for label, first in zip(labels(firsts), firsts, strict=True):
        points = sorted((m.case.cores, m.speedup or 1) for m in measurements if m.series == first.series)
        axes.plot(*zip(*points, strict=True), marker="o", label=label)
    axes.plot(cores, [count / cores[0] for count in cores], ":", color="0.5", label="ideal")
    axes.set(xlabel="cores", ylabel="speed-up", xticks=cores)
    axes.legend(frameon=False, fontsize="small")
    axes.spines[["top", "right"]].set_visible(False)
