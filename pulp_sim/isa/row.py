"""A row of the instruction table. The decoder, the disassembler and both native tiers are made from these."""

import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pulp_sim.isa.operands import OPERANDS, Operand

OPERAND_NAME = re.compile(r"[a-z][\w']*")
_IDENTIFIER = re.compile(r"\b[a-z]\w*")

_FLOWS_OF_OPERATIONS = {
    **dict.fromkeys(("ALU", "MULH", "DIV", "DIVU", "FLOAT_MOVE"), "OTHER"),
    **dict.fromkeys(("MUL", "MAC"), "PRODUCT"),
    "ADD": "SUM",
    "SUBTRACT": "DIFFERENCE",
}
# By effect, the instructions that compilers apply to pointers, and the comparisons.
_FLOWS = {
    f"rd = {expression}": flow
    for flow, expressions in {
        "COPY": ["rs1", "(rs1 & ~SIGN) | (rs2 & SIGN)"],  # a float register may hold a spilled pointer
        "SUM": ["imm", "pc + imm", "rs1 | imm", "rs1 | rs2"],
        "LESS_PRODUCT": ["rs3 - rs1 * rs2"],
        "LEFT": ["rs1 << imm", "rs1 << rs2 % 32"],
        "RIGHT": [f"{left} >> {by}" for left in ("rs1", "(int32_t)rs1") for by in ("imm", "rs2 % 32")],
        "AND": ["rs1 & imm", "rs1 & rs2"],
        "XOR": ["rs1 ^ imm", "rs1 ^ rs2"],
        "CHOICE": [f"{s}rs1 {sign} {s}rs2 ? rs1 : rs2" for s in ("", "(int32_t)") for sign in "<>"],
        "NONE": [
            f"{s}rs1 {sign} {s}{b}" for s in ("", "(int32_t)") for sign in ("<", "<=") for b in ("rs2", "imm")
        ],
    }.items()
    for expression in expressions
}


@dataclass(frozen=True)
class Row:
    """`match` is the encoding with every operand at zero. `operation` is the instruction's class for the
    checkers and the timing model: a name from `enum Operation` in native/core/api.h.

    `effect` is one C assignment, or several between semicolons. It may call the functions of
    native/engines/native/effects.h, and it has these names:

    - rd, rs1, rs2, rs3: the bits of a register, as uint32_t
    - fd, fs1, fs2, fs3: the same registers as floats; a NaN that is assigned to fd becomes the canonical one
    - imm, imm2, pc: as uint32_t
    - taken: whether a branch is taken, to pc + imm
    - target: where a jump goes; rd gets the address of the next instruction
    - fpu: the rounding mode and the exception flags
    - core: the core, for its CSRs
    - loop: the hardware loop that the instruction names

    A load or a store needs no effect. It moves `width` bytes between rd or rs2 and the address
    rs1 + imm + rs3. With `post_increment` the address is rs1, and that sum goes back into rs1.
    """

    mnemonic: str
    syntax: str  # names from OPERANDS, with the assembler's punctuation
    match: int
    operation: str
    effect: str = ""
    width: int = 0
    sign_extends: bool = False
    post_increment: bool = False
    implied: Mapping[str, int] = field(default_factory=dict)  # fields that no operand fills; 0 by default

    @property
    def size(self) -> int:
        return 4 if self.match & 3 == 3 else 2

    @functools.cached_property
    def operands(self) -> list[Operand]:
        return [OPERANDS[name] for name in OPERAND_NAME.findall(self.syntax)]

    @functools.cached_property
    def mask(self) -> int:
        return (1 << 8 * self.size) - 1 & ~sum(operand.mask for operand in self.operands)

    @functools.cached_property
    def flow(self) -> str:
        """How a pointer's tag goes through it: a name from `enum Flow` in native/core/api.h."""
        return _FLOWS.get(self.effect) or _FLOWS_OF_OPERATIONS.get(self.operation, "NONE")

    def assignments(self, spell: Callable[[str], str | None]) -> list[tuple[str, str]]:
        """The effect's destinations and C expressions, with each name that `spell` knows replaced."""
        statements = [statement.partition(" = ") for statement in self.effect.split("; ") if statement]
        return [
            (destination, _IDENTIFIER.sub(lambda name: spell(name[0]) or name[0], expression))
            for destination, _, expression in statements
        ]
