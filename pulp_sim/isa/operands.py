"""The operands of instructions: where their bits are, and which role each plays."""

import functools
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any


class Kind(Enum):
    INTEGER_REGISTER = auto()
    FLOAT_REGISTER = auto()
    NUMBER = auto()
    UPPER = auto()  # written as its upper 20 bits
    TARGET = auto()  # an offset from the instruction, written as an address
    ROUNDING = auto()
    CSR = auto()
    LOOP = auto()  # one of the two hardware loops, written as x0 or x1
    IGNORED = auto()


@dataclass(frozen=True)
class Operand:
    """`layout` is in the notation of the RISC-V manual. "31=12|10:5 11=4:1|11" says that bits 12 and 10 to 5
    of the value go down from bit 31 of the instruction, and bits 4 to 1 and 11 from bit 11."""

    kind: Kind
    roles: str  # the fields of a decoded instruction that get its value
    layout: str
    signed: bool = False
    base: int = 0  # added to the value
    reserved: tuple[int, ...] = ()  # values that make the instruction illegal

    @functools.cached_property
    def pieces(self) -> list[tuple[int, int, int]]:
        """Each run of bits: its lowest position in the instruction and in the value, and its length."""
        pieces = []
        for group in self.layout.split():
            top, _, runs = group.partition("=")
            position = int(top) + 1
            for run in runs.split("|"):
                high, low = int(run.partition(":")[0]), int(run.rpartition(":")[2])
                position -= high - low + 1
                pieces.append((position, low, high - low + 1))
        return pieces

    @functools.cached_property
    def mask(self) -> int:
        return sum((1 << length) - 1 << position for position, _, length in self.pieces)

    @functools.cached_property
    def values(self) -> range:
        step = 1 << min((low for _, low, _ in self.pieces), default=0)
        count = step << self.mask.bit_count()
        return range(self.base - count // 2 * self.signed, self.base + count // (1 + self.signed), step)

    def extract(self, words: Any) -> Any:
        """Its value in one word, or in each of an array of int64."""
        value = words & 0
        for position, low, length in self.pieces:
            value |= (words >> position & (1 << length) - 1) << low
        if self.signed:
            sign = 1 << max(low + length for _, low, length in self.pieces) - 1
            value = (value ^ sign) - sign
        return value + self.base


def _names(prefix: str, first: int, last: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(first, last + 1)]


# By their numbers in a decoded instruction, where the float registers follow the integer ones.
REGISTER_NAMES = [
    *("zero", "ra", "sp", "gp", "tp", *_names("t", 0, 2), "s0", "s1", *_names("a", 0, 7)),
    *(*_names("s", 2, 11), *_names("t", 3, 6)),
    *(*_names("ft", 0, 7), "fs0", "fs1", *_names("fa", 0, 7), *_names("fs", 2, 11), *_names("ft", 8, 11)),
]
RA, SP, FIRST_FLOAT = 1, 2, 32
ROUNDING_NAMES = {0: "rne", 1: "rtz", 2: "rdn", 3: "rup", 4: "rmm", 7: "dyn"}
DYNAMIC = 7
CSR_NAMES = {
    1: "fflags",
    2: "frm",
    3: "fcsr",
    0x300: "mstatus",
    0x305: "mtvec",
    0x341: "mepc",
    0xF14: "mhartid",
}

_X, _F = Kind.INTEGER_REGISTER, Kind.FLOAT_REGISTER

OPERANDS = {
    "rd": Operand(_X, "rd", "11=4:0"),
    "rs1": Operand(_X, "rs1", "19=4:0"),
    "rs2": Operand(_X, "rs2", "24=4:0"),
    "fd": Operand(_F, "rd", "11=4:0"),
    "fs1": Operand(_F, "rs1", "19=4:0"),
    "fs2": Operand(_F, "rs2", "24=4:0"),
    "fs3": Operand(_F, "rs3", "31=4:0"),
    "rm": Operand(Kind.ROUNDING, "rounding", "14=2:0", reserved=(5, 6)),
    "imm12": Operand(Kind.NUMBER, "imm", "31=11:0", signed=True),
    "store_offset": Operand(Kind.NUMBER, "imm", "31=11:5 11=4:0", signed=True),
    "shift": Operand(Kind.NUMBER, "imm", "24=4:0"),
    "upper": Operand(Kind.UPPER, "imm", "31=31:12", signed=True),
    "branch": Operand(Kind.TARGET, "imm", "31=12|10:5 11=4:1|11", signed=True),
    "jump": Operand(Kind.TARGET, "imm", "31=20|10:1|11|19:12", signed=True),
    # Unicorn must not see any other CSR, which would show the host's clock or change the machine.
    "float_csr": Operand(Kind.CSR, "imm2", "21=1:0", reserved=(0,)),
    "csr": Operand(Kind.CSR, "imm2", "31=11:0"),
    "mhartid": Operand(Kind.CSR, "", "", base=0xF14),
    "csr_bits": Operand(Kind.NUMBER, "imm", "19=4:0"),
    "ordering": Operand(Kind.IGNORED, "", "31=21:5 11=4:0"),
    # Of compressed instructions. As in the manual, a prime marks a register from 8 to 15.
    "sp": Operand(_X, "rs1", "", base=SP),
    "sp_twice": Operand(_X, "rd rs1", "", base=SP),
    "c_rd_rs1": Operand(_X, "rd rs1", "11=4:0"),
    "c_rs1": Operand(_X, "rs1", "11=4:0", reserved=(0,)),
    "c_rs2": Operand(_X, "rs2", "6=4:0"),
    "c_fs2": Operand(_F, "rs2", "6=4:0"),
    "c_loaded": Operand(_X, "rd", "11=4:0", reserved=(0,)),
    "rd'": Operand(_X, "rd", "4=2:0", base=8),
    "rd_rs1'": Operand(_X, "rd rs1", "9=2:0", base=8),
    "rs1'": Operand(_X, "rs1", "9=2:0", base=8),
    "rs2'": Operand(_X, "rs2", "4=2:0", base=8),
    "fd'": Operand(_F, "rd", "4=2:0", base=8),
    "fs2'": Operand(_F, "rs2", "4=2:0", base=8),
    "c_imm": Operand(Kind.NUMBER, "imm", "12=5 6=4:0", signed=True),
    "c_upper": Operand(Kind.UPPER, "imm", "12=17 6=16:12", signed=True, reserved=(0,)),
    # A shift by 0 is a hint that no compiler emits, and Unicorn refuses it.
    "c_shift": Operand(Kind.NUMBER, "imm", "6=4:0", reserved=(0,)),
    "c_offset": Operand(Kind.NUMBER, "imm", "12=5:3 6=2|6"),
    "c_load_offset": Operand(Kind.NUMBER, "imm", "12=5 6=4:2|7:6"),
    "c_store_offset": Operand(Kind.NUMBER, "imm", "12=5:2|7:6"),
    "c_frame_offset": Operand(Kind.NUMBER, "imm", "12=5:4|9:6|2|3", reserved=(0,)),
    "c_frame_size": Operand(Kind.NUMBER, "imm", "12=9 6=4|6|8:7|5", signed=True, reserved=(0,)),
    "c_branch": Operand(Kind.TARGET, "imm", "12=8|4:3 6=7:6|2:1|5", signed=True),
    "c_jump": Operand(Kind.TARGET, "imm", "12=11|4|9:8|10|6|7|3:1|5", signed=True),
    # Of PULP's extensions. An accumulator is read as rs3, and so is the index of an access.
    "accumulator": Operand(_X, "rd rs3", "11=4:0"),
    "float_accumulator": Operand(_F, "rd rs3", "11=4:0"),
    "load_index": Operand(_X, "rs3", "24=4:0"),
    "store_index": Operand(_X, "rs3", "11=4:0"),
    "second_shift": Operand(Kind.NUMBER, "imm2", "29=4:0"),
    "radix": Operand(Kind.NUMBER, "imm2", "26=1:0"),
    "compared": Operand(Kind.NUMBER, "imm2", "24=4:0", signed=True),
    "lane_imm": Operand(Kind.NUMBER, "imm", "25=0 24=5:1", signed=True),
    "lane_uimm": Operand(Kind.NUMBER, "imm", "25=0 24=5:1"),
    "loop": Operand(Kind.LOOP, "loop", "7=0"),
    "loop_count": Operand(Kind.NUMBER, "imm2", "31=11:0"),
    "loop_offset": Operand(Kind.TARGET, "imm", "31=12:1"),
    "short_loop_offset": Operand(Kind.TARGET, "imm", "19=5:1"),
}
