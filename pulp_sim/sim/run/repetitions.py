"""Two calls of a kernel that share more than its statics and its heap."""

import functools

import numpy as np

from pulp_sim.findings.result import Result
from pulp_sim.model.variation import Repetition
from pulp_sim.sim.observers.conditions import Conditions
from pulp_sim.sim.run.invocation import Invocation
from pulp_sim.sim.run.reruns import Execute
from pulp_sim.sim.run.run import Run
from pulp_sim.support.errors import Unsupported


def repeated(how: Repetition, first: Invocation, second: Invocation) -> Execute:
    """The result is the second call's. Raises Unsupported or DoesNotFit if the two cannot be made so."""
    if first.sizes != second.sizes:
        raise Unsupported("the two calls have arguments of different sizes")
    if how is Repetition.SAME_ARGUMENTS:
        return functools.partial(_with_same_arguments, first, second)
    if not first.is_team:
        raise Unsupported("only a function that every core calls can be called twice in one fork")
    first.check_fit(fresh=True, times=2)
    return functools.partial(_in_one_fork, first, second)


def _with_same_arguments(first: Invocation, second: Invocation, conditions: Conditions) -> tuple[Run, Result]:
    """As in a training loop, the tensors get new values, and the structs and the scratch are left alone."""
    first_run, earlier = first(conditions)
    if not earlier.finished:
        return first_run, earlier
    emulator = first.emulator
    emulator.chip.lib.team_release_stacks(emulator.chip.state)
    run = Run(emulator, conditions, fresh=False)
    emulator.chip.lib.call_reload(emulator.chip.run, *second.layout.buffers(), *first.layout.buffers())
    emulator.runtime.start_call(is_team=second.is_team)
    for datum, address in second.placed():
        if emulator.checkers and datum.is_output and datum.content is None:
            emulator.checkers.undefine(address, np.ones(datum.size, bool))
    result = second.finish(run)
    run.spent, result.earlier = max(run.spent, first_run.spent), [earlier]
    return run, result


def _in_one_fork(first: Invocation, second: Invocation, conditions: Conditions) -> tuple[Run, Result]:
    """As for two layers in a row. They have no tensor in common, so the caller needs no barrier."""
    run = Run(first.emulator, conditions._replace(budget=2 * conditions.budget))
    first.load()
    second.place(first.emulator.chip.lib.call_load_next)
    result = second.finish(run)
    first.collect(earlier := Result(finished=result.finished))
    result.findings += earlier.findings
    result.earlier, earlier.findings = [earlier], []
    return run, result
