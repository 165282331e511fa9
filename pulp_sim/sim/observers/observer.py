"""Python's side of an observer. Its C side sees the instructions and the events that it has asked for."""

from typing import ClassVar

from pulp_sim.findings.result import Result
from pulp_sim.sim.machine.chip import Chip
from pulp_sim.sim.machine.machine import Machine
from pulp_sim.sim.observers.conditions import Conditions
from pulp_sim.sim.observers.observing import Observing


class Observer:
    quantum = 1 << 20  # the most instructions that it lets a core run in one turn
    allows_translation: ClassVar[bool] = False  # translated code calls only the checkers and the timing
    follows_turns: ClassVar[bool] = False  # `flush` is called after each turn and each service

    def __init__(self, chip: Chip, observing: Observing) -> None:
        self._machine, self._lib = chip.machine, chip.lib

    @staticmethod
    def is_wanted(machine: Machine, observing: Observing) -> bool:
        raise NotImplementedError

    def begin(self, conditions: Conditions) -> None:
        """Before each fresh run."""

    def flush(self, core: int) -> None:
        """See `follows_turns`."""

    def conclude(self, result: Result, last_core: int) -> None:
        """Add to the result of a run, which that core has ended."""

    def close(self) -> None:
        """Free what its C side has allocated."""
