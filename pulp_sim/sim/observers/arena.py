"""The buffers that a program has marked inside its arenas. native/checkers/arena.c checks the accesses."""

import hashlib
from collections import deque
from typing import Any

from pulp_sim.sim.machine.memory import Block
from pulp_sim.support.errors import Error


class MarkedBuffers:
    def __init__(self, lib: Any, state: Any, memory_size: int) -> None:
        self._lib, self._state, self._memory_size = lib, state, memory_size
        self.blocks: list[Block] = []  # by their index in C
        self.live: dict[int, Block] = {}
        self._released: deque[int] = deque()
        self._marks = 0

    def mark(self, core: int, block: Block) -> None:
        """Gives the core's result, which is the buffer's address, a new tag."""
        limit = self._lib.MAX_MARKED
        if not self._lib.arena_open(self._state, self._memory_size):
            raise MemoryError
        if len(self.blocks) < limit:
            index = len(self.blocks)
            self.blocks.append(block)
        elif self._released:
            index = self._released.popleft()
        else:
            raise Error(f"more than {limit:,} buffers are marked at once")
        self._marks += 1
        # A hash, so that no sum or difference of other tags is equal to this one.
        unique = int.from_bytes(hashlib.shake_128(str(self._marks).encode()).digest(6))
        self.blocks[index] = self.live[index] = block
        self._state.marked[index] = (unique * limit + index, block.address, block.size, True)
        self.tag_result(core, index)

    def tag_result(self, core: int, index: int) -> None:
        self._lib.arena_tag_result(self._state, core, self._state.marked[index].tag)

    def release(self, index: int, place: Any) -> None:
        self.live.pop(index).freed_at = place
        self._state.marked[index].live = False
        self._released.append(index)

    def overlapping(self, address: int, size: int) -> dict[int, Block]:
        return {n: b for n, b in self.live.items() if max(address, b.address) < min(address + size, b.end)}
