"""The findings for a core that the engine had to stop."""

from pulp_sim.build import host
from pulp_sim.model.finding import Finding, Kind
from pulp_sim.sim.emulator import Emulator
from pulp_sim.sim.machine import Machine
from pulp_sim.sim.observers.describe import wild_access
from pulp_sim.sim.reporter import Reporter, Stopped
from pulp_sim.support.errors import Error

_LONGEST_SIMPLE_LOOP = 1024  # bytes


def stopped_by_fault(emulator: Emulator, core: int, stop: int) -> Stopped:
    emulator.machine.memory.strayed |= emulator.checkers is None  # they know how far it went
    return Stopped(_describe(emulator.machine, emulator.reporter, core, stop))


def _describe(machine: Machine, reporter: Reporter, core: int, stop: int) -> Finding | None:
    """None if a checker stopped the core, since that checker has the finding."""
    lib, state = machine.lib, machine.cores[core]
    if stop == lib.STOP_OBSERVER:
        return None
    if stop == lib.STOP_ENGINE:
        raise Error(f"cannot start Unicorn: {host.ffi().string(machine.state.failure).decode()}")
    if stop in (lib.STOP_READ, lib.STOP_WRITE):
        verb = "read" if stop == lib.STOP_READ else "write"
        return wild_access(verb, state.fault_address, reporter.site(core))
    if not machine.holds_code(pc := state.pc):
        state.pc = (
            machine.state.previous_pc if machine.state.observer_count and machine.state.previous_pc else pc
        )
        return Finding(
            Kind.ILLEGAL_INSTRUCTION, f"jump to {pc:#x}, where there is no code", reporter.site(core)
        )
    size = machine.instruction(pc).size
    word = int.from_bytes(machine.memory.read(pc, size), "little")
    note = f"it is not in {machine.isa} (see --isa); atomics, doubles and most CSRs never run here"
    if machine.instruction(pc).row and machine.instruction(pc).operation == lib.OP_ILLEGAL:
        note = "a trap: from __builtin_trap, a sanitizer, or code that must not be reached"
    elif machine.instruction(pc).row and machine.instruction(pc).operation != lib.OP_SYSTEM:
        note = "the rounding mode in frm is a reserved one"
    message = f"illegal instruction {word:#0{2 + 2 * size}x} at {pc:#x}"
    return Finding(Kind.ILLEGAL_INSTRUCTION, message, reporter.site(core), notes=(note,))


def move_to_head_of_loop(machine: Machine, core: int) -> None:
    """A core that hangs in a simple loop is shown at its head, wherever in it the budget ran out."""
    lib, start = machine.lib, machine.cores[core].pc
    pc = start
    while machine.holds_code(pc) and pc < start + _LONGEST_SIMPLE_LOOP:
        instruction = machine.instruction(pc)
        if instruction.operation in (lib.OP_BRANCH, lib.OP_JUMP, lib.OP_JUMP_REGISTER):
            loops = instruction.operation != lib.OP_JUMP_REGISTER and not instruction.rd
            if loops and start - _LONGEST_SIMPLE_LOOP < pc + instruction.imm <= start:
                machine.cores[core].pc = pc + instruction.imm
            return
        pc += instruction.size
