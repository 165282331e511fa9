"""Calls a kernel again on what it has left behind, as a training loop does."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from pulp_sim.cases.runner import CaseRunner
from pulp_sim.findings.result import Result
from pulp_sim.model.case import Case, Params
from pulp_sim.model.variation import Repetition
from pulp_sim.support.errors import DoesNotFit, Error, Unsupported

_SHAPES_TRIED = 8
_SEEDS_IN_ONE_FORK, _SEEDS = 1, 16


def needs_further_calls(case: Case, result: Result) -> bool:
    """Any other kernel would only repeat its first call."""
    return result.left_state or result.changed_structs or _may_race_with_itself(case, result)


def _may_race_with_itself(case: Case, result: Result) -> bool:
    """A static that is the same after the call may have been put back, so that is tried now and then."""
    return result.shares_statics and (result.left_state or case.seed % _SEEDS < _SEEDS_IN_ONE_FORK)


def further_calls(
    runner: CaseRunner, first: Case, result: Result, shapes: Iterable[Params]
) -> Iterator[Result]:
    """The result of each way to call it again that could show something."""
    second = replace(first, seed=first.seed + 1, inputs=None)
    if first.inputs and not runner.data_function:
        second = replace(second, data="real")
    if result.left_state and (again := _three_calls(runner, first, second, shapes)):
        yield again
    ways = {
        Repetition.SAME_ARGUMENTS: result.changed_structs,
        Repetition.SAME_FORK: _may_race_with_itself(first, result),
    }
    for way in filter(ways.get, ways):
        with contextlib.suppress(Unsupported, DoesNotFit):
            yield runner.run(replace(second, earlier=(first,), repetition=way))


def _three_calls(runner: CaseRunner, first: Case, second: Case, shapes: Iterable[Params]) -> Result | None:
    """The third has the first of `shapes` that can be run after those two."""
    op = runner.kernel.op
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
