"""The C for a region that the checkers or the timing model watch. Registers stay in the core's memory."""

from collections.abc import Iterator

from pulp_sim.sim.translation.regions import Block, Instruction
from pulp_sim.sim.translation.writer import Writer, number


class ObservedWriter(Writer):
    def header(self) -> str:
        positions = f"#define CHECKERS {self.setting.checkers}\n#define TIMING {self.setting.timing}\n"
        return positions + '#include "engines/native/observed.h"\n'

    def prologue(self) -> Iterator[str]:
        yield "uint32_t done; /* of the instructions of a block that is cut short */"
        yield "Checkers *const checkers = (Checkers *)OBSERVER(CHECKERS);"
        yield "const uint32_t *const settled = CHECKERS < 0 ? 0 : checkers->settled;"
        yield "const uint32_t turn = CHECKERS < 0 ? 0 : checkers->turn;"

    def enter(self, pc: int) -> str:
        return f"{{ {self.admit(self.region.blocks[pc])} {super().enter(pc)} }}"

    def admit(self, block: Block) -> str:
        return f"if (UNLIKELY(machine->budget < {len(block)})) {self.leave(number(block[0].pc))}"

    def block(self, block: Block) -> Iterator[str]:
        start, count = number(block[0].pc), len(block)
        for position, it in enumerate(block):
            leave = f"{{ pc = {start}; done = {position + 1}; goto cut; }}"
            is_checked = bool(it.traits & self.setting.checked_traits)
            if is_checked and position:
                yield f"machine->previous_pc = {number(block[position - 1].pc)};"
            if it.row.width:
                yield self._access(it, position, is_checked, leave)
                continue
            if it.row.operation in ("DIV", "DIVU"):
                yield self.detail(position, self.bits(it.rs2))
            if is_checked:
                yield f"if (tell_checkers(machine, {number(it.pc)}, 0)) {leave}"
            yield from self.effect(it)
            if is_checked and it.row.operation.startswith(
                "LOOP"
            ):  # one that breaks a rule is followed closely
                yield f"if (UNLIKELY(machine->stepwise_interest & TRAIT_ANY)) {leave}"
        path = sum(it.pc for it in block if not it.traits & self.setting.runtime_trait)
        yield f"count_block(machine, {count}, {number(block[-1].pc)}, {path}ull);"

    def detail(self, position: int, value: str) -> str:
        return ""

    def _access(self, it: Instruction, position: int, is_checked: bool, leave: str) -> str:
        row = it.row
        parts = [f"uint32_t address = {self.address(it)};", self.detail(position, "address")]
        parts.append(
            f"REACH({row.width}, {row.operation == 'STORE':d}, {self.window(it)}, {self._shortcut(it)});"
        )
        is_slow = "true" if is_checked else "UNLIKELY(!is_plain)"
        parts.append(f"if ({is_slow} && !(bytes = reach_slowly(machine, {number(it.pc)}, address))) {leave}")
        parts.append(self.transfer(it))
        return f"{{ {' '.join(parts)} }}"

    def _shortcut(self, it: Instruction) -> str:
        # The runtime's accesses count as its caller's.
        if it.row.width != 4 or it.traits & self.setting.runtime_trait:
            return "false"
        arguments = f"checkers, {it.slot}, offset"
        return (
            f"pass_load({arguments})"
            if it.row.operation == "LOAD"
            else f"pass_store({arguments}, {self.bits(it.rs2)})"
        )

    def epilogue(self) -> Iterator[str]:
        yield "leave: return pc;"
        yield "cut: return leave_block(machine, pc, done, 0);"

    def leave(self, pc: str) -> str:
        return f"{{ pc = {pc}; goto leave; }}"

    def bits(self, register: int) -> str:
        return f"x[{register}]" if register else "0u"

    def value(self, register: int) -> str:
        return f"as_float({self.bits(register)})"

    def set_bits(self, register: int, bits: str) -> str:
        return f"x[{register}] = {bits};" if register else f"(void)({bits});"

    def set_value(self, register: int, value: str) -> str:
        return self.set_bits(register, f"canonical({value})")
