"""Writes a region as a C function. Only numbers go into it, never any text of the guest's."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from pulp_sim.isa.operands import DYNAMIC
from pulp_sim.sim.machine.translation.regions import Block, Instruction, Region
from pulp_sim.sim.machine.translation.setting import Setting
from pulp_sim.sim.machine.translation.timed import TimingCalls


def number(value: int) -> str:
    return f"{value & 0xFFFF_FFFF:#x}u"


class Writer(ABC):
    """A subclass decides where the registers are kept, and how instructions are counted and checked."""

    def __init__(self, region: Region, setting: Setting, timing: TimingCalls | None) -> None:
        self.region, self.setting, self.timing = region, setting, timing

    @abstractmethod
    def header(self) -> str: ...

    @abstractmethod
    def prologue(self) -> Iterator[str]: ...

    @abstractmethod
    def block(self, block: Block) -> Iterator[str]: ...

    @abstractmethod
    def epilogue(self) -> Iterator[str]: ...

    @abstractmethod
    def leave(self, pc: str) -> str: ...

    @abstractmethod
    def bits(self, register: int) -> str: ...

    @abstractmethod
    def value(self, register: int) -> str: ...

    @abstractmethod
    def set_bits(self, register: int, bits: str) -> str: ...

    @abstractmethod
    def set_value(self, register: int, value: str) -> str: ...

    def set_base(self, register: int, bits: str) -> str:
        return self.set_bits(register, bits)

    def function(self, name: str) -> str:
        lines = [
            f"static uint32_t {name}(Machine *machine, Core *core, uint32_t pc)\n{{",
            "uint32_t *const x = core->registers;",
            "uint8_t *const memory = machine->memory;",
            "uint32_t target, start; bool taken;",
            *self.prologue(),
            self.timing.open() if self.timing else "",
            "switch (pc) {",
            *(f"case {number(pc)}: {self.enter(pc)}" for pc in self.region.entries()),
            "default: __builtin_unreachable();\n}",
        ]
        for start, block in self.region.blocks.items():
            lines += [f"at_{start:x}:;", *self.block(block), self._way_out(block[-1])]
        return "\n".join([*lines, *self.epilogue(), "}\n"])

    def _way_out(self, last: Instruction) -> str:
        looping = ""
        if last.loop_starts is not None:
            known = "".join(
                f"if (LIKELY(start == {number(pc)})) {self._go_to(pc)} " for pc in last.loop_starts
            )
            looping = f"if (loops_back(core, {number(last.pc)}, &start)) {{ {known}{self.leave('start')} }}\n"
        match [self._go_to(pc) for pc in last.own_successors]:
            case [if_taken, otherwise]:
                return f"{looping}if (taken) {if_taken} else {otherwise}"
            case [only]:
                return looping + only
        return looping + self.leave("target")

    def _go_to(self, pc: int) -> str:
        return self.enter(pc) if pc in self.region.blocks else self.leave(number(pc))

    def enter(self, pc: int) -> str:
        return f"{self.timing.enter(self.region.blocks[pc]) if self.timing else ''} goto at_{pc:x};"

    def close_timing(self) -> str:
        return self.timing.close() if self.timing else ""

    def extend_path(self, instructions: Block) -> str:
        path = sum(it.pc for it in instructions if not it.traits & self.setting.runtime_trait)
        return f"extend_path_by(machine, {number(instructions[-1].pc)}, {path}ull);"

    def effect(self, it: Instruction) -> Iterator[str]:
        """Of any instruction but a load or a store."""
        for destination, expression in it.row.assignments(lambda name: self._spell(it, name)):
            if destination == "rd":
                yield self.set_bits(it.rd, expression)
            elif destination == "fd":
                yield self.set_value(it.rd, expression)
            else:
                yield f"{self._spell(it, destination) or destination} = {expression};"
        if it.transfers_control and it.rd:
            yield self.set_bits(it.rd, number(it.next))

    def _spell(self, it: Instruction, name: str) -> str | None:
        if name in ("rs1", "rs2", "rs3"):
            return self.bits(getattr(it, name))
        if name in ("fs1", "fs2", "fs3"):
            return self.value(getattr(it, f"rs{name[2]}"))
        if name in ("imm", "imm2", "pc"):
            return number(getattr(it, name))
        if name == "loop":
            return f"core->loops[{it.loop}]"
        if name == "fpu":  # the interpreter keeps any core whose dynamic rounding is not to nearest
            flags = "&core->fcsr" if self.setting.keep_float_flags else "0"
            return f"(Fpu){{{flags}, {0 if it.rounding == DYNAMIC else it.rounding}}}"
        return None

    def window(self, it: Instruction) -> str:
        return ", ".join(map(number, self.setting.windows[it.likely_window]))

    def address(self, it: Instruction) -> str:
        return self.bits(it.rs1) if it.row.post_increment else self._sum(it)

    def _sum(self, it: Instruction) -> str:
        return " + ".join([self.bits(it.rs1), number(it.imm), *([self.bits(it.rs3)] if it.rs3 else [])])

    def transfer(self, it: Instruction) -> str:
        """Moves the data of a load or a store, once `bytes` points to its place."""
        row, is_store = it.row, it.row.operation == "STORE"
        stored = f"STORE(bytes, {row.width}, {self.bits(it.rs2)});" if is_store else ""
        moved = self.set_base(it.rs1, self._sum(it)) if row.post_increment else ""
        loaded = "" if is_store else self.set_bits(it.rd, f"LOAD(bytes, {row.width}, {row.sign_extends:d})")
        return stored + moved + loaded
