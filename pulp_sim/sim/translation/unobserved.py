"""The C for a region that no observer watches. Registers are local variables, and so the host's registers."""

from collections.abc import Iterator

from pulp_sim.isa.operands import FIRST_FLOAT, RA
from pulp_sim.sim.translation.regions import Block, Instruction, Region
from pulp_sim.sim.translation.setting import Setting
from pulp_sim.sim.translation.writer import Writer, number


class UnobservedWriter(Writer):
    """The C variable `computed` has a bit for each register whose value came from float arithmetic, and may
    be a NaN that is not yet canonical. Within a block this class knows that, so it is set at the end."""

    def __init__(self, region: Region, setting: Setting) -> None:
        super().__init__(region, setting)
        self._longest_paths = region.longest_paths()
        instructions = list(region.instructions)
        self._used = sorted({n for it in instructions for n in (it.rd, it.rs1, it.rs2, it.rs3)} - {0})
        self._ever_computed = {it.rd for it in instructions if it.row.effect.startswith("fd =")}
        self._written: set[int] = set()
        self._computed: dict[int, bool] = {}  # of the registers that this block has written so far

    def header(self) -> str:
        return '#include "engines/native/unobserved.h"\n'

    def prologue(self) -> Iterator[str]:
        yield "int64_t budget = machine->budget;\nuint64_t computed = 0;"
        for n in self._used:
            yield f"float f{n} = as_float(x[{n}]);" if n >= FIRST_FLOAT else f"uint32_t x{n} = x[{n}];"

    def block(self, block: Block) -> Iterator[str]:
        start, self._computed = block[0].pc, {}
        if start in self._longest_paths:  # the interpreter runs the last few instructions of a turn
            yield f"if (UNLIKELY(budget < {self._longest_paths[start]})) {self.leave(number(start))}"
        yield f"budget -= {len(block)};"
        for position, it in enumerate(block, 1):
            yield from [self._access(it, len(block) - position)] if it.row.width else self.effect(it)
        changed = {n: is_computed for n, is_computed in self._computed.items() if n in self._ever_computed}
        if changed:
            kept, added = ~sum(1 << n for n in changed), sum(each << n for n, each in changed.items())
            yield f"computed = (computed & {kept % (1 << 64):#x}ull) | {added:#x}ull;"

    def _access(self, it: Instruction, rest: int) -> str:
        form = f"{it.row.width}, {it.row.operation == 'STORE':d}, {self.window(it)}"
        address = self.address(it)
        return (
            f"{{ uint32_t address = {address}; REACH({number(it.pc)}, {rest}, {form}); {self.transfer(it)} }}"
        )

    def epilogue(self) -> Iterator[str]:
        yield "leave:"
        for n in sorted(self._written):
            yield f"x[{n}] = as_bits(f{n});" if n >= FIRST_FLOAT else f"x[{n}] = x{n};"
        yield "if (computed) make_canonical(x, computed);\nmachine->budget = budget;\nreturn pc;"

    def leave(self, pc: str) -> str:
        return f"{{ pc = {pc}; goto leave; }}"

    def bits(self, register: int) -> str:
        if register < FIRST_FLOAT:
            return f"x{register}" if register else "0u"
        if register not in self._ever_computed or self._computed.get(register) is False:
            return f"as_bits(f{register})"
        was_computed = "1" if register in self._computed else f"computed >> {register} & 1"
        return f"visible_bits(f{register}, {was_computed})"

    def value(self, register: int) -> str:
        return f"f{register}" if register >= FIRST_FLOAT else f"as_float({self.bits(register)})"

    def set_bits(self, register: int, bits: str) -> str:
        if not register:
            return f"(void)({bits});"
        self._written.add(register)
        self._computed[register] = False
        if register >= FIRST_FLOAT:
            return f"f{register} = as_float({bits});"
        # After a fault, ra says which of the user's lines has called the runtime.
        return f"{f'x[{RA}] = ' * (register == RA)}x{register} = {bits};"

    def set_value(self, register: int, value: str) -> str:
        if register < FIRST_FLOAT:
            return self.set_bits(register, f"canonical({value})")
        self._written.add(register)
        self._computed[register] = True
        return f"f{register} = {value};"
