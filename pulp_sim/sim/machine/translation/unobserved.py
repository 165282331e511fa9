"""The C for a region that no checker watches. Registers are local variables, and so the host's registers."""

from collections.abc import Iterable, Iterator

from pulp_sim.isa.operands import FIRST_FLOAT, RA
from pulp_sim.sim.machine.translation.floats import FLOAT_FILE, float_writers, floats_at_each_block
from pulp_sim.sim.machine.translation.regions import Block, Instruction, Region
from pulp_sim.sim.machine.translation.setting import Setting
from pulp_sim.sim.machine.translation.timed import TimingCalls
from pulp_sim.sim.machine.translation.writer import Writer, number


class UnobservedWriter(Writer):
    """Register n is in the variable xn as bits, or in fn as a float. Where floats live in the integer
    registers, that depends on what wrote it last, so each block has its own choice.

    The variable `computed` has a bit for each register whose value came from float arithmetic, and may be a
    NaN that is not yet canonical. Within a block this class knows that, so it is set at the end.
    """

    def __init__(self, region: Region, setting: Setting, timing: TimingCalls | None) -> None:
        super().__init__(region, setting, timing)
        self._longest_paths = region.longest_paths()
        instructions = list(region.instructions)
        self._used = sorted({n for it in instructions for n in (it.rd, it.rs1, it.rs2, it.rs3)} - {0})
        self._ever_computed = {it.rd for it in instructions if it.computes_float}
        self._float_writers = float_writers(region)
        self._floats_at = floats_at_each_block(region, self._float_writers)
        self._floats, self._writes_float = set(FLOAT_FILE), False  # at the instruction that is being written
        self._written: set[int] = set()
        self._computed: dict[int, bool] = {}  # of the registers that this block has written so far

    def header(self) -> str:
        return '#include "engines/native/unobserved.h"\n'

    def prologue(self) -> Iterator[str]:
        yield "int64_t budget = machine->budget;\nuint64_t computed = 0;"
        for n in self._used:
            yield (
                f"float f{n} = as_float(x[{n}]);"
                if n >= FIRST_FLOAT
                else f"uint32_t x{n} = x[{n}]; float f{n};"
            )

    def block(self, block: Block) -> Iterator[str]:
        start, self._computed = block[0].pc, {}
        self._floats = set(self._floats_at[start])
        if not self.timing:
            yield self._check_budget(start)
        yield f"budget -= {len(block)};"
        steps = (
            self.timing.follow(block, lambda position: self._detail(block[position]))
            if self.timing
            else iter(())
        )
        for position, it in enumerate(block):
            self._writes_float = it.pc in self._float_writers
            yield next(steps, "")
            yield from [self._access(block, position)] if it.row.width else self.effect(it)
        if self.timing:
            yield f"{next(steps)} {self.extend_path(block)}"
        yield self._update_computed(self._computed.items())

    def _check_budget(self, pc: int) -> str:
        """The interpreter runs the last few instructions of a turn."""
        if pc not in self._longest_paths:
            return ""
        return f"if (UNLIKELY(budget < {self._longest_paths[pc]})) {self.leave(number(pc))}"

    def _detail(self, it: Instruction) -> str:
        return self.address(it) if it.row.width else self.bits(it.rs2)

    def _update_computed(self, changes: Iterable[tuple[int, bool]]) -> str:
        changed = {n: is_computed for n, is_computed in changes if n in self._ever_computed}
        kept, added = ~sum(1 << n for n in changed), sum(each << n for n, each in changed.items())
        return f"computed = (computed & {kept % (1 << 64):#x}ull) | {added:#x}ull;" if changed else ""

    def _access(self, block: Block, position: int) -> str:
        it, rest = block[position], len(block) - position - 1  # the rest have been counted too
        if self.setting.has_devices:  # the interpreter runs it again, with every register in its place
            computed = self._update_computed(self._computed.items())
            on_fault = f"{{ budget += {rest + 1}; {computed} {self.leave(number(it.pc))} }}"
        else:
            timed = self.close_timing() + self.extend_path(block[: position + 1]) if self.timing else ""
            on_fault = (
                f"{{ {timed} return stop_at_fault(machine, {number(it.pc)}, address, budget + {rest}); }}"
            )
        form = f"{it.row.width}, {it.row.operation == 'STORE':d}, {self.window(it)}, {on_fault}"
        return f"{{ uint32_t address = {self.address(it)}; REACH({form}); {self.transfer(it)} }}"

    def epilogue(self) -> Iterator[str]:
        yield f"leave: {self.close_timing()}"
        for n in sorted(self._written):
            yield f"x[{n}] = as_bits(f{n});" if n >= FIRST_FLOAT else f"x[{n}] = x{n};"
        yield "if (computed) make_canonical(x, computed);\nmachine->budget = budget;\nreturn pc;"

    def enter(self, pc: int) -> str:
        to_bits = sorted(self._floats - self._floats_at[pc])
        moves = [f"x{n} = {self.bits(n)};" for n in to_bits]
        moves += [f"f{n} = as_float(x{n});" for n in sorted(self._floats_at[pc] - self._floats)]
        moves.append(self._update_computed((n, False) for n in to_bits))
        check = self._check_budget(pc) if self.timing else ""  # before the timing enters the block
        return f"{{ {check} {' '.join(moves)} {super().enter(pc)} }}"

    def leave(self, pc: str) -> str:
        moves = "".join(f"x{n} = as_bits(f{n}); " for n in sorted(self._floats - FLOAT_FILE))
        return f"{{ {moves}pc = {pc}; goto leave; }}"

    def bits(self, register: int) -> str:
        if register not in self._floats:
            return f"x{register}" if register else "0u"
        if register not in self._ever_computed or self._computed.get(register) is False:
            return f"as_bits(f{register})"
        was_computed = "1" if register in self._computed else f"computed >> {register} & 1"
        return f"visible_bits(f{register}, {was_computed})"

    def value(self, register: int) -> str:
        return f"f{register}" if register in self._floats else f"as_float({self.bits(register)})"

    def set_base(self, register: int, bits: str) -> str:
        return self._set(register, bits, is_float=False, is_computed=False)

    def set_bits(self, register: int, bits: str) -> str:
        value = f"as_float({bits})" if self._writes_float else bits
        return self._set(register, value, is_float=self._writes_float, is_computed=False)

    def set_value(self, register: int, value: str) -> str:
        return self._set(register, value, is_float=True, is_computed=True)

    def _set(self, register: int, value: str, *, is_float: bool, is_computed: bool) -> str:
        if not register:
            return f"(void)({value});"
        self._written.add(register)
        self._computed[register] = is_computed
        if is_float:
            self._floats.add(register)
            return f"f{register} = {value};"
        self._floats.discard(register)
        # After a fault, ra says which of the user's lines has called the runtime.
        return f"{f'x[{RA}] = ' * (register == RA)}x{register} = {value};"
