"""Cores and memory. native/engines/ runs them."""

import functools
from typing import Any

import numpy as np

from pulp_sim.build import host
from pulp_sim.elf.program import Program
from pulp_sim.isa.instruction import INSTRUCTION
from pulp_sim.model.target import L2_BASE, PAGE, RETURN_SYMBOL, Target, round_up
from pulp_sim.sim.memory import Block, Memory

_SOFT_DOUBLE = [f"__{name}df3" for name in ("add", "sub", "mul", "div")]
_SOFT_DOUBLE += [f"__{name}df2" for name in ("lt", "le", "gt", "ge", "eq", "ne", "unord")]
SOFT_HALF = ["__extendhfsf2", *(f"__trunc{wide}f{half}f2" for wide in "sd" for half in "hb")]


class Machine:
    """A program loaded into memory, with cores to run it."""

    def __init__(self, program: Program, target: Target) -> None:
        ffi, self.lib = host.ffi(), host.load("engines")
        self.program, self.isa = program, program.isa
        self.memory = memory = Memory(program.image, target)
        self.state = state = ffi.new("Machine *")
        state.code_address, state.code_size = L2_BASE, round_up(len(program.image.code), PAGE)
        # The SDK has no code that asks for the RETURN service, so its functions return to past the end.
        state.return_address = program.image.addresses.get(RETURN_SYMBOL, L2_BASE + state.code_size)
        # The rest of the last page is illegal instructions, and two more entries take the traits past it.
        self.decoded = np.zeros(state.code_size // 2 + 2, INSTRUCTION)
        self.decoded["size"] = 2
        instructions = program.instructions()
        self.decoded.view(np.uint8)[: len(instructions)] = np.frombuffer(instructions, np.uint8)
        state.memory = self._pinned = ffi.from_buffer(memory.bytes)
        state.decoded = ffi.cast("Instruction *", self.decoded.ctypes.data)
        state.windows = [
            *((r.base, r.end - r.base, r.offset, r.alias_bit) for r in memory.regions),
            (0, PAGE, 0),
        ]
        self.cores = list(state.cores)
        self.arguments = [core.registers + self.lib.REG_A0 for core in self.cores]  # of a service call
        self.stacks: dict[int, Block] = {}
        if sdk := program.image.sdk:
            state.is_sdk = True
            state.aliases = [
                (0, size, r.offset) for size, r in zip(sdk.alias_sizes, memory.regions, strict=True)
            ]
        for span in program.image.runtime:
            self.mark(*span, self.lib.TRAIT_RUNTIME)
        for name in *_SOFT_DOUBLE, *SOFT_HALF:
            if address := program.image.addresses.get(name):
                self.mark(address, address + 1, self.lib.TRAIT_SOFT_FLOAT)
        self.lib.machine_open(state)
        self.start = functools.partial(self.lib.machine_start, state)
        self.run = functools.partial(self.lib.machine_run, state)

    def holds_code(self, address: int) -> bool:
        return L2_BASE <= address < L2_BASE + len(self.program.image.code)

    def instruction(self, pc: int) -> Any:
        return self.state.decoded[(pc - L2_BASE) // 2]

    def mark(self, start: int, end: int, trait: int) -> None:
        first, last = (
            min(max(0, at - L2_BASE + 1), len(self.program.image.code) + 1) // 2 for at in (start, end)
        )
        self.decoded["traits"][first:last] |= trait

    def add_observer(self, observer: Any) -> int:
        """Returns its position among the observers."""
        position: int = self.state.observer_count
        observer.machine, self.state.observers[position] = self.state, observer
        self.state.observer_count += 1
        return position

    def set_stack(self, core: int, stack: Block) -> None:
        self.stacks[core], self.cores[core].stack_top = stack, stack.end

    def reset(self) -> None:
        self.memory.reset()
        self.state.path = self.state.float_flags = self.state.previous_pc = 0
        for core in self.cores:
            core.instructions = 0
