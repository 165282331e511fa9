"""Shrinks the inputs of a case that fails only on some values: to zeros, and then to short numbers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pulp_sim.cases.probe import Shows
from pulp_sim.findings.finding import Finding
from pulp_sim.model.case import Case, Inputs
from pulp_sim.model.values import Array
from pulp_sim.ops.op import Op

_MOST_RUNS = 150
_MOST_ELEMENTS = 1 << 14  # beyond this, so few runs would leave most of them
_OFF_A_KINK = 0.25  # kinks are at whole numbers


def depends_on_values(op: Op, case: Case, shows: Shows) -> bool:
    """Whether a failing case passes on exact data that lies on no kink."""
    exact = replace(case, data="exact", inputs=None)
    if kinked := op.steps[case.step].nearest and op.reshape_data.keys() & op.selectors:
        arrays = op.inputs(case.params, case.step, exact.data, case.seed)
        moved = {name: arrays[name] + arrays[name].dtype.type(_OFF_A_KINK) for name in kinked}
        exact = replace(exact, inputs=Inputs(arrays | moved))
    return exact != case and not shows(exact)


def with_simplest_values(op: Op, finding: Finding, shows: Shows) -> Finding:
    case = finding.case
    assert case
    arrays = dict(
        case.inputs.arrays if case.inputs else op.inputs(case.params, case.step, case.data, case.seed)
    )
    if sum(array.size for array in arrays.values()) > _MOST_ELEMENTS:
        return finding
    for name in [name for name in arrays if op.allows_ties or name not in op.selectors]:
        runs = _MOST_RUNS // len(arrays)
        for part, value in _simplifications(arrays, name):
            trial = arrays[name].copy()
            with np.errstate(all="ignore"):
                trial.flat[part] = np.array(value).astype(trial.dtype)
            trial = op.within_domain(case.params, name, trial)  # a one-hot target has to stay one
            if runs and _complexity(trial) < _complexity(arrays[name]):
                runs -= 1
                if found := shows(replace(case, inputs=Inputs(arrays | {name: trial}))):
                    arrays[name], finding = trial, found
    return replace(finding, case=replace(case, inputs=Inputs(arrays, shrunk=True)))


@np.errstate(over="ignore")
def _complexity(values: Array) -> tuple[int, int, float]:
    """Fewer values that are not zero, then fewer digits, then smaller magnitudes, then positive ones."""
    values = values.astype(np.float32 if values.itemsize < 4 else values.dtype)
    distinct = np.unique(values)
    digits = sum(len(str(abs(value)).removesuffix(".0")) for value in distinct[:64])
    return (
        int(np.count_nonzero(values)),
        digits + len(distinct),
        float(np.abs(values).sum() + (values < 0).mean() / 1e3),
    )


def _simplifications(arrays: dict[str, Array], name: str) -> Iterator[tuple[Array, float]]:
    """Flat places, and the value to try there. It reads `arrays` afresh as they are simplified."""
    everywhere = np.arange(arrays[name].size)
    for value in (0.0, 1.0, *_shorter(float(arrays[name].flat[0]))) if everywhere.size else ():
        yield everywhere, value
    length = everywhere.size
    while (length := length // 2) and len(left := np.flatnonzero(arrays[name])) <= 8 * length:
        yield from ((left[start : start + length], 0.0) for start in range(0, len(left), length))
    for old in np.unique(arrays[name]).tolist():
        places = np.flatnonzero(arrays[name] == old)  # equal values stay equal
        yield from ((places, value) for value in (1.0, -1.0, *_shorter(old)))


def _shorter(value: float) -> list[float]:
    return [
        float(f"{value / scale:.{digits}g}") for scale, digits in ((100, 1), (10, 1), (1, 1), (1, 2), (1, 4))
    ]
