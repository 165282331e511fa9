"""Calls a kernel again on the memory that it left behind, as a training loop does."""

import contextlib
import itertools
from collections.abc import Iterable
from dataclasses import replace

from pulp_sim.cases.runner import CaseRunner
from pulp_sim.findings.result import Result
from pulp_sim.model.case import Case, Params
from pulp_sim.support.errors import DoesNotFit, Error, Unsupported

_SHAPES_TRIED = 8


def call_again(runner: CaseRunner, first: Case, shapes: Iterable[Params]) -> Result | None:
    """Three calls: `first`, its shape on other data, and the first of `shapes` that can be run after those.

    Only a kernel that has changed a static or kept a block needs this. Any other repeats its first call.
    """
    op, second = runner.kernel.op, replace(first, seed=first.seed + 1, inputs=None)
    if first.inputs and not runner.data_function:
        second = replace(second, data="real")
    # A choice such as impl or dtype may select another function, which has a program of its own.
    choices = {name: value for name, value in vars(first.params).items() if isinstance(value, str | float)}
    others = (params for params in itertools.islice(shapes, _SHAPES_TRIED) if params != first.params)
    for params in itertools.chain(others, [first.params]):
        try:
            params = op.from_values(vars(params) | choices)
        except Error:
            continue
        with contextlib.suppress(Unsupported, DoesNotFit):
            return runner.run(replace(second, params=params, seed=first.seed + 2, earlier=(first, second)))
    return None
