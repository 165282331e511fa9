"""Calls of a kernel one after another, as in training: its statics and its heap are kept between them."""

from collections.abc import Sequence

from pulp_sim.findings.finding import fold
from pulp_sim.findings.result import Result
from pulp_sim.sim.machine.chip import MASTER
from pulp_sim.sim.observers.conditions import Conditions
from pulp_sim.sim.run.invocation import Invocation
from pulp_sim.sim.run.leaks import Leaks
from pulp_sim.sim.run.run import Run


class Series:
    """It stops at the first call that has a finding which the very first had not, and gives its result."""

    def __init__(self, calls: Sequence[Invocation]) -> None:
        self._calls, self._emulator = calls, calls[0].emulator
        self._chip, self._machine = self._emulator.chip, self._emulator.machine

    def __call__(self, conditions: Conditions) -> tuple[Run, Result]:
        earlier: list[Result] = []
        leaks, spent = Leaks(self._chip, len(self._calls)), 0
        for call in self._calls:
            run, result = call(conditions, fresh=not earlier)
            run.spent = spent = max(spent, run.spent)
            result.left_state = self._chip.lib.memory_holds_state(self._machine.state)
            result.shares_statics = call.is_team and self._emulator.has_variables
            if result.left_state and result.finished and self._emulator.checkers:
                result.findings += fold(leaks.after_call(call.structs(), result.value))
            if call is self._calls[-1] or not result.finished or (earlier and _has_more(result, earlier[0])):
                break
            earlier.append(result)
            self._chip.lib.team_release_stacks(self._chip.state)
            for _, address in call.placed():
                self._chip.release(MASTER, address)
        result.earlier = earlier
        return run, result


def _has_more(result: Result, first: Result) -> bool:
    return bool({each.identity for each in result.findings} - {each.identity for each in first.findings})
