"""Calls of a kernel one after another, as in training: its statics and its heap are kept between them."""

from collections.abc import Sequence

from pulp_sim.findings.finding import fold
from pulp_sim.findings.result import Result
from pulp_sim.model.hardware import Use
from pulp_sim.sim.hardware.cores import MASTER
from pulp_sim.sim.machine.memory import Block
from pulp_sim.sim.run import leaks
from pulp_sim.sim.run.launch import Invocation
from pulp_sim.sim.run.scheduler import Conditions, Run


class Series:
    """It stops at the first call that has a finding which the very first had not, and gives its result."""

    def __init__(self, calls: Sequence[Invocation]) -> None:
        self._calls = calls
        self._emulator = calls[0].emulator
        self._memory = self._emulator.machine.memory

    def __call__(self, conditions: Conditions) -> tuple[Run, Result]:
        earlier: list[Result] = []
        kept: list[list[Block]] = []  # after each call
        spent = 0
        for call in self._calls:
            run, result = call(conditions, fresh=not earlier)
            run.spent = spent = max(spent, run.spent)
            blocks = self._memory.heap_blocks()
            result.left_state = bool(blocks) or self._memory.statics_changed()
            if blocks and result.finished and self._emulator.checkers:
                self._check_heap(call, result, blocks, kept)
            found = {each.identity for each in result.findings}
            has_more = earlier and found - {each.identity for each in earlier[0].findings}
            if has_more or not result.finished or call is self._calls[-1]:
                break
            earlier.append(result)
            run.team.release_stacks()
            for block in call.blocks:
                self._release(block)
        result.earlier = earlier
        return run, result

    def _check_heap(
        self, call: Invocation, result: Result, blocks: list[Block], kept: list[list[Block]]
    ) -> None:
        """Add the leaks to the result, and the blocks that the kernel still points to to `kept`."""
        memory, reporter = self._memory, self._emulator.reporter
        loose = leaks.unreachable(memory, blocks, leaks.statics_of(memory))
        # A block that is returned, or that the arguments point to, belongs to the caller.
        arguments = [(block.address, block.size) for block in call.blocks if block.use is Use.STRUCT]
        lost = [
            block for block in leaks.unreachable(memory, loose, arguments) if block.address != result.value
        ]
        found = [leaks.leak(block, reporter, piles_up=False) for block in lost]
        for block in loose:
            self._release(block)
        kept.append(memory.heap_blocks())
        found += [leaks.leak(block, reporter, piles_up=True) for block in leaks.piled_up(kept)]
        result.findings += fold(found)

    def _release(self, block: Block) -> None:
        region = self._memory.region_of(block.address, 0)
        assert region
        self._emulator.memory.release(region, block, MASTER)
