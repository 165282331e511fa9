"""The findings for a core that the engine had to stop."""

from pulp_sim.build import host
from pulp_sim.findings.facts import Access, IllegalInstruction, Refusal, WildJump
from pulp_sim.findings.finding import Finding
from pulp_sim.sim.machine.machine import Machine
from pulp_sim.sim.observers.describe import access_fault
from pulp_sim.sim.reporter import Reporter, Stopped
from pulp_sim.sim.run.emulator import Emulator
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
        return Finding(access_fault(Access(state.fault_address, stop == lib.STOP_WRITE)), reporter.site(core))
    if not machine.holds_code(pc := state.pc):
        state.pc = (
            machine.state.previous_pc if machine.state.observer_count and machine.state.previous_pc else pc
        )
        return Finding(WildJump(pc), reporter.site(core))
    it, refusal = machine.instruction(pc), Refusal.NOT_IN_ISA
    if it.row and it.operation != lib.OP_SYSTEM:
        refusal = Refusal.TRAP if it.operation == lib.OP_ILLEGAL else Refusal.ROUNDING_MODE
    word = int.from_bytes(machine.memory.read(pc, it.size), "little")
    return Finding(IllegalInstruction(pc, word, it.size, machine.isa, refusal), reporter.site(core))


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
