"""The pictures: of a benchmark, and of the wrong elements of tensors."""

import contextlib
import importlib.util
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pulp_sim.bench.measurement import Measurement
from pulp_sim.findings.finding import Finding
from pulp_sim.report.cycles import labels, title_of
from pulp_sim.report.findings import wrong_planes
from pulp_sim.support.errors import Error
from pulp_sim.support.files import StrPath, write_atomically

_MOST_MAPS = 12


def plot_format(path: StrPath) -> str:
    """Raises Error if the plot could not be made, so that it can be asked before any work is done."""
    if not importlib.util.find_spec("matplotlib"):
        raise Error("a plot needs matplotlib; install pulp-sim with its extra [plot]")
    if (suffix := Path(path).suffix.lower()) not in (".png", ".svg", ".pdf"):
        raise Error(f"a plot is written as .png, .svg or .pdf, not {Path(path).name}")
    return suffix[1:]


@contextlib.contextmanager
def drawing(path: StrPath | None, width: float, height: float) -> Iterator[Any]:
    """Gives a figure, and then writes it."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context({"text.parse_math": False}):
        yield (figure := Figure(figsize=(width, height), layout="constrained"))
        if path:
            figure.savefig(picture := io.BytesIO(), format=plot_format(path), dpi=120)
            write_atomically(path, picture.getvalue())


def write_maps(path: StrPath, findings: Sequence[Finding]) -> None:
    """For each finding with a wrong tensor, its planes side by side, with the wrong elements in red."""
    from matplotlib.colors import ListedColormap

    maps = [(finding, wrong) for finding in findings if (wrong := wrong_planes(finding))][:_MOST_MAPS]
    with drawing(path, 8, 2.6 * len(maps) or 1) as figure:
        if not maps:
            figure.suptitle("no tensor has a wrong element")
        for position, (finding, (name, planes)) in enumerate(maps, 1):
            assert finding.case
            count, rows, columns = planes.shape
            across = min(count, max(1, round((3 * count * (rows + 1) / (columns + 1)) ** 0.5)))
            tiles = np.full((-(-count // across) * across, rows + 1, columns + 1), np.nan)
            tiles[:count, :rows, :columns] = planes
            sheet = (
                tiles.reshape(-1, across, rows + 1, columns + 1)
                .swapaxes(1, 2)
                .reshape(-1, across * (columns + 1))
            )
            axes = figure.add_subplot(len(maps), 1, position)
            axes.imshow(
                sheet[:-1, :-1],
                cmap=ListedColormap(["0.88", "tab:red"]),
                vmin=0,
                vmax=1,
                interpolation="nearest",
            )
            title = f"{finding.case.subject} {finding.case.step}: {planes.sum():,} wrong elements of {name}"
            axes.set_title(f"{title}\n{finding.case.params}", fontsize="small")
            axes.set_axis_off()


def write_plot(path: StrPath, measurements: Sequence[Measurement]) -> None:
    scaling = any(measured.speedup for measured in measurements)
    with drawing(
        path, 14 if scaling else 10, max(4.2 if scaling else 2.6, 1.8 + 0.3 * len(measurements))
    ) as figure:
        axes = figure.subplots(1, 1 + scaling, squeeze=False, width_ratios=[2, 1][: 1 + scaling])[0]
        figure.suptitle(title_of(measurements))
        _breakdown(axes[0], measurements)
        figure.legend(loc="outside lower center", ncols=10, frameon=False)
        if scaling:
            _scaling(axes[1], measurements)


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
