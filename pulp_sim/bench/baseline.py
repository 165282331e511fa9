"""Cycle counts kept in a file, and the comparison of a benchmark with them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pulp_sim.bench.measurement import Benchmark
from pulp_sim.support.documents import field_of, read_document, write_document
from pulp_sim.support.errors import Error
from pulp_sim.support.files import StrPath, exclusively

_KINDS = {"op": str, "step": str, "params": dict, "cores": int, "cc": str, "cflags": str, "cycles": int}

Row = Mapping[str, Any]


def _case_of(row: Row) -> tuple[Any, ...]:
    return row["op"], row["step"], row["params"], row["cores"], row.get("entry")


def _build_of(row: Row) -> tuple[Any, ...]:
    return row["cc"], row["cflags"], row.get("options", "")


def save_baseline(path: StrPath, benchmark: Benchmark) -> None:
    """The results for other cases and other builds that the file already has stay in it."""
    rows = [measured.to_json() for measured in benchmark.measurements]
    replaced = [(_case_of(row), _build_of(row)) for row in rows]
    with exclusively(path):
        earlier = load_baseline(path) if Path(path).is_file() and Path(path).stat().st_size else []
        kept = [row for row in earlier if (_case_of(row), _build_of(row)) not in replaced]
        write_document(path, "baseline", {"results": kept + rows})


def load_baseline(path: StrPath) -> list[dict[str, Any]]:
    document = read_document(path, "baseline")
    try:
        rows = [field_of({"a result": row}, "a result", dict) for row in field_of(document, "results", list)]
        return [row | {name: field_of(row, name, kind) for name, kind in _KINDS.items()} for row in rows]
    except Error as error:
        raise Error(f"{path}: {error}") from None


def compare(benchmark: Benchmark, baseline: Sequence[Row], tolerance: float) -> None:
    """Each result is held to the baseline's for its case: of the same build, or else the best."""
    for measured in benchmark.measurements:
        now = measured.to_json()
        same = [row for row in baseline if _case_of(row) == _case_of(now)]
        if same := [row for row in same if _build_of(row) == _build_of(now)] or same:
            measured.baseline_cycles = before = min(row["cycles"] for row in same)
            if measured.cycles.total > before * (1 + tolerance):
                benchmark.regressions.append(measured)
    if benchmark.measurements and all(each.baseline_cycles is None for each in benchmark.measurements):
        raise Error("the baseline has no result for this operator, shape, step and number of cores")
