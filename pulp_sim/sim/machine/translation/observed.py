"""The C for a region that may stop at any instruction, as the checkers ask. Registers stay in memory."""

from collections.abc import Iterator

from pulp_sim.sim.machine.translation.regions import LONGEST_BLOCK, Block, Instruction
from pulp_sim.sim.machine.translation.tags import TagWriter
from pulp_sim.sim.machine.translation.writer import Writer, number


def _mark_as_run(block: Block) -> str:
    marks = "".join("\\1" + "\\0" * ((it.next - it.pc) // 2 - 1) for it in block)
    return f'__builtin_memcpy(machine->ran + {block[0].slot}, "{marks}", {len(marks) // 2});'


class ObservedWriter(Writer):
    def header(self) -> str:
        positions = f"#define CHECKERS {self.setting.checkers}\n#define TIMING {self.setting.timing}\n"
        return f'{positions}#include "engines/native/observed.h"\n'

    def prologue(self) -> Iterator[str]:
        yield "DECLARE_CHECKERS;"
        yield f"uint32_t details[{LONGEST_BLOCK}];"

    def enter(self, pc: int) -> str:
        is_too_long = f"UNLIKELY(machine->budget < {len(self.region.blocks[pc])})"
        return f"{{ if ({is_too_long}) {self.leave(number(pc))} {super().enter(pc)} }}"

    def block(self, block: Block) -> Iterator[str]:
        cut = f"goto cut_{block[0].pc:x};"
        tags = TagWriter(block, self._is_in_line) if self.setting.checkers >= 0 else None
        for position, it in enumerate(block):
            leave = f"{{ core->pc = {number(it.pc)}; {cut} }}"
            is_checked = bool(it.traits & self.setting.checked_traits)
            if is_checked and position:
                yield f"machine->previous_pc = {number(block[position - 1].pc)};"
            if it.row.width:
                yield self._access(it, position, tags, cut)
                continue
            if it.row.operation in ("DIV", "DIVU"):
                yield self._detail(position, self.bits(it.rs2))
            if is_checked:
                yield f"if (tell_checkers(machine, {number(it.pc)}, 0)) {leave}"
            yield tags.follow(it, self.bits) if tags else ""
            yield from self.effect(it)
            if is_checked and it.row.operation.startswith(
                "LOOP"
            ):  # one that breaks a rule is followed closely
                yield f"if (UNLIKELY(machine->stepwise_interest & TRAIT_ANY)) {leave}"
        yield f"machine->budget -= {len(block)}; {self.extend_path(block)}"
        yield _mark_as_run(block) if tags else ""
        if self.timing and self.region.in_haste:
            yield f"follow_plan_out_of_line(&pipe, {number(block[0].pc)}, {len(block)}, details);"
        elif self.timing:
            yield from self.timing.follow(block, "details[{}]".format)

    def _detail(self, position: int, value: str) -> str:
        return f"details[{position}] = {value};" if self.timing else ""

    def _is_in_line(self, it: Instruction) -> bool:
        """Whether an access has its checks in the region's own code."""
        return not (it.traits & self.setting.checked_traits or self.region.in_haste)

    def _access(self, it: Instruction, position: int, tags: TagWriter | None, cut: str) -> str:
        row, is_store = it.row, it.row.operation == "STORE"
        # The runtime's accesses count as its caller's, so they cannot take the shortcut.
        has_shortcut = row.width == 4 and not it.traits & self.setting.runtime_trait
        kind, place = "store" if is_store else "load", f"{number(it.pc)}, address"
        call = f"reach_slowly(machine, (Observer *)checkers, {place})"
        before = ""
        if self._is_in_line(it):
            passes = f"pass_{kind}(checkers, {it.slot}, offset{f', {self.bits(it.rs2)}' * is_store})"
            before, inside = tags.bounds(it, self.address(it)) if tags else ("", "true")
            form = f"{row.width}, {is_store:d}, {self.window(it)}, {inside}"
            reach = f"REACH({form}, {passes if has_shortcut else 'false'});"
            reach += f" if (LIKELY(is_plain)) {{ {tags.move(it) if tags else ''} }}"
            reach += f" else if (!(bytes = {call})) {cut}"
        else:
            if tags and not it.traits & self.setting.checked_traits:
                registers = f"{it.rs1}, {it.rs2 if is_store else it.rd}, {it.rs3}"
                operands = f"OPERANDS({registers}, {row.post_increment:d}, {has_shortcut:d})"
                function = f"machine->reaches[{is_store:d}][{row.width // 2}]"
                call = f"{function}((Observer *)checkers, core, {place}, {operands})"
            reach = f"uint8_t *bytes = {call}; if (UNLIKELY(!bytes)) {cut}"
        address = f"uint32_t address = {self.address(it)}; {self._detail(position, 'address')}"
        return f"{before} {{ {address} {reach} {self.transfer(it)} }}"

    def epilogue(self) -> Iterator[str]:
        for start in self.region.blocks:
            yield f"cut_{start:x}: pc = {number(start)}; goto cut;"
        details = "details" if self.timing else "NULL"
        yield f"cut: {self.close_timing()} return leave_block(machine, pc, {details});"
        yield f"leave: {self.close_timing()} return pc;"

    def leave(self, pc: str) -> str:
        return f"{{ pc = {pc}; goto leave; }}"

    def bits(self, register: int) -> str:
        return f"x[{register}]" if register else "0u"

    def value(self, register: int) -> str:
        return f"as_float({self.bits(register)})"

    def set_bits(self, register: int, bits: str) -> str:
        return f"x[{register}] = {bits};" if register else f"(void)({bits});"

    def set_value(self, register: int, value: str) -> str:
        canonical = "canonical_without_branch" if self.region.in_haste else "canonical"
        return self.set_bits(register, f"{canonical}({value})")
