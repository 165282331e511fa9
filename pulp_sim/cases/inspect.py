"""A close look at one case: the elements to watch in it, and all its arrays."""

import math
import re

import numpy as np

from pulp_sim.cases.runner import CaseRunner
from pulp_sim.findings.result import Result
from pulp_sim.model.case import Case
from pulp_sim.model.values import Array
from pulp_sim.sim.observers.observing import Elements
from pulp_sim.support.errors import Error, unknown


def elements_named(runner: CaseRunner, case: Case, text: str) -> Elements:
    """From y[0,1]. Fewer indices than the tensor has axes name all that begin with those."""
    if not (match := re.fullmatch(r"\s*(\w+)\s*(?:\[([0-9,\s]{0,100})\])?\s*", text)):
        raise Error(f"cannot watch {text!r:.40}; name an element as in y[0,1]")
    name, index = match[1], [int(each) for each in (match[2] or "").replace(",", " ").split()]
    shapes = runner.load(case).shapes
    if name not in shapes:
        raise Error(unknown(f"buffer of {case.step}", name, shapes))
    if len(index) > len(shape := shapes[name]) or any(
        at >= length for at, length in zip(index, shape, strict=False)
    ):
        raise Error(f"{text} is outside {name}, which has the shape {list(shape)}")
    strides = [math.prod(shape[axis:]) for axis in range(1, len(index) + 1)]
    first = sum(at * stride for at, stride in zip(index, strides, strict=True))
    return Elements(name, first, math.prod(shape[len(index) :]))


def arrays_of(runner: CaseRunner, case: Case, result: Result) -> dict[str, Array]:
    """The inputs as they were given, the outputs and the scratch as the call left them, and what was
    expected."""
    judge = runner.bound(case).judge
    arrays = {**result.other_buffers, **judge.vectors.inputs, **result.outputs}
    for name, expected in judge.expectations().items():
        expected = (
            expected.for_answer(result.outputs[name].reshape(expected.values.shape))
            if name in result.outputs
            else expected
        )
        arrays[f"{name}_expected"] = np.array(expected.values, float)
        arrays[f"{name}_bound"] = np.broadcast_to(
            0 if expected.bound is None else expected.bound, expected.values.shape
        ).astype(float)
    return arrays | {f"{name}_before": start for name, start in judge.starts.items()}
