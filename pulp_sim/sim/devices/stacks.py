"""Learns where the stacks of a cluster task are, from what the SDK's runtime tells the other cores."""

import struct
from collections.abc import Sequence

from pulp_sim.sim.machine.chip import MASTER, Chip

_TASK_STACKS = 8  # the offset of `stacks` in struct pi_cluster_task; `stack_size` follows it


class TaskStacks:
    """A fork dispatches a function and its argument. The start of a task dispatches an odd address, then the
    size of each other core's stack, and then the top of the master's, above which theirs lie."""

    def __init__(self, chip: Chip) -> None:
        self._machine, self._target, self._chip = chip.machine, chip.target, chip
        self._words: list[int] = []

    def see(self, core: int, word: int, team: Sequence[int]) -> None:
        self._words.append(word)
        if len(self._words) < 2 + self._words[0] % 2:
            return
        words, self._words = self._words, []
        registers = self._machine.cores[core].registers
        if len(words) == 3 and word == registers[self._machine.lib.REG_SP]:
            for each in team:
                size = self._master_size(word) if each == MASTER else words[1]
                if self._machine.memory.region_of(address := word + each * words[1] - size, size):
                    self._chip.lib.cores_set_stack(
                        self._chip.state, each, self._chip.new_stack(each, size, address), 0
                    )

    def _master_size(self, top: int) -> int:
        """It is in the task, which one of the master's registers points to."""
        memory = self._machine.memory
        for task in self._machine.cores[MASTER].registers[0:32]:
            if memory.region_of(task + _TASK_STACKS, 8):
                bottom, size = struct.unpack("<II", memory.read(task + _TASK_STACKS, 8))
                if bottom + size == top and memory.region_of(bottom, size):
                    return int(size)
        return self._target.master_stack
