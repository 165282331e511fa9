"""Random programs of every instruction in the table, which record what they compute."""

import random

import numpy as np

from pulp_sim.isa.decoder import decode
from pulp_sim.isa.table import table_of

SCRATCH_WORDS, INPUT_WORDS = 1100, 256  # the inputs are those of one round
# run(inputs, scratch, record, rounds) keeps its arguments in x24 to x27, and no random instruction sees them.
_RESERVED = {2, 24, 25, 26, 27}
_SAVED = [1, 3, 4, 8, 9, *range(18, 28)]
_FREE = [number for number in range(1, 32) if number not in _RESERVED]

_EDGES = [0, 1, 2, 31, 32, 0x7F, 0x80, 0x7FFF, 0x8000, 0xFFFF, 0x7FFF_FFFF, 0x0100_0001, 0x7FFF_FFC0]
_EDGES += [0x7F80_0000, 0x7FC0_0000, 0x7FC1_2345, 0x7F80_0001, 0x7FA5_A5A5, 0x7F7F_FFFF, 0x7F00_0000]
_EDGES += [0x007F_FFFF, 0x0080_0000, 0x0080_0001, 0x00FF_FFFF, 0x3F80_0000, 0x3F7F_FFFF, 0x3F80_0001]
_EDGES += [0x3F00_0000, 0x3FC0_0000, 0x4020_0000, 0x3380_0000, 0x4F00_0000, 0x4EFF_FFFF, 0x4F80_0000]
_EDGES += [0x1F80_0000, 0x2000_0000, 0x1FFF_FFFF]


def edge_values(seed, count):
    """Words that are special as integers or as floats, with either sign, among ordinary ones."""
    rng = np.random.default_rng(seed)
    edges, signs = rng.choice(_EDGES, count), rng.integers(0, 2, count) << 31
    ordinary = rng.normal(0, 4, count).astype(np.float32).view(np.uint32)
    kinds = [
        edges ^ signs,
        edges ^ signs,
        -edges,
        ordinary,
        ordinary & 0xFFFF_0000,
        rng.integers(0, 1 << 32, count),
    ]
    return np.choose(rng.integers(0, len(kinds), count), kinds).astype(np.uint32)


class RandomProgram:
    """With `csrs`, it changes the rounding mode and records the exception flags."""

    def __init__(self, seed, length, *, csrs, isa="rv32imfc"):
        self._random, self._csrs, self._isa, self._lines = random.Random(seed), csrs, isa, []
        skipped = (
            "ILLEGAL",
            "ECALL",
            "SYSTEM",
            "LOOP",
            "c.addi16sp",
            "p.elw",
            *([] if csrs else ["FLOAT_CSR"]),
        )
        rows = [
            r for r in table_of(isa).rows if not r.operation.startswith(skipped) and r.mnemonic not in skipped
        ]
        self.record_words, self._labels = 0, 0
        self._registers = [*_FREE, *range(32, 32 + table_of(isa).first_float)]
        self._rows = rows
        for register in self._registers:
            self._refill(register)
        for row in self._random.sample(rows, len(rows)) + self._random.choices(rows, k=length):
            self._add(row)
        for register in self._registers:
            self._record(register)

    def _refill(self, register):
        load = f"flw f{register - 32}" if register >= 32 else f"lw x{register}"
        self._lines.append(f"{load}, {4 * self._random.randrange(INPUT_WORDS)}(x24)")

    def _record(self, register):
        self._lines += [
            f"fsw f{register - 32}, (x26)" if register >= 32 else f"sw x{register}, (x26)",
            "addi x26, x26, 4",
        ]
        self.record_words += 1

    def _draw(self, row):
        """A word of this row, and its decoded form."""
        while True:
            words = [row.match | self._random.getrandbits(8 * row.size) & ~row.mask for _ in range(16)]
            for word, it in zip(words, decode(np.array(words, "<u4").tobytes(), self._isa)[::2], strict=True):
                named = {it["rd"], it["rs2"], it["rs3"], *([] if "sp" in row.syntax else [it["rs1"]])}
                if (
                    table_of(self._isa).rows[it["row"]].operation == row.operation
                    and not named & _RESERVED
                    and not (row.width and not it["rs1"])
                ):
                    return word, it

    def _add(self, row):
        if row.operation in ("BRANCH", "JUMP", "JUMP_REGISTER"):
            return self._skip_ahead(row)
        word, it = self._draw(row)
        chance, base, destination = self._random.random, int(it["rs1"]), int(it["rd"])
        for register in {base, int(it["rs2"]), int(it["rs3"])} - {0, 2}:
            if chance() < 0.6:
                self._refill(register)
        through_scratch = row.width and base != 2
        if row.operation == "STORE" and base == it["rs2"]:
            return None
        if row.width and "index" in row.syntax:
            if (index := int(it["rs3"])) == base:
                return None
            self._lines.append(f"andi x{index}, x{index}, 255")
        self._lines += [f"mv x{base}, x25"] * bool(through_scratch) + [f".{row.size}byte {word:#x}"]
        if "!" in row.syntax and base != destination:
            self._record(base)
        if through_scratch and base != destination:
            self._refill(base)
        if row.mnemonic == "c.addi4spn":
            self._lines.append(f"sub x{destination}, x{destination}, sp")
        if destination and chance() < 0.8:
            self._record(destination)
        if row.operation == "FLOAT_CSR":  # half of the time to nearest, the only mode that is translated
            self._lines += ["frcsr x5", f"fsrmi {self._random.choice([0, 0, 0, 0, 1, 2, 3, 4])}"]
            self._record(5)
        elif self._csrs and row.operation.startswith("FLOAT") and chance() < 0.7:
            self._lines.append(f"csrrwi x5, fflags, {self._random.randrange(2)}")
            self._record(5)
        return None

    def _skip_ahead(self, row):
        label, self._labels = f".Lskip{self._labels}", self._labels + 1
        choices = range(8, 16) if row.size == 2 else _FREE
        first, second = (self._random.choice(choices) for _ in range(2))
        operands = {"rs1, rs2, branch": f"x{first}, x{second}, {label}", "rd, jump": f"x{first}, {label}"}
        operands |= {"jump": label, "c_jump": label, "c_rs1": f"x{first}", "": ""}
        operands |= {"rd, imm12(rs1)": f"x{second}, 1(x{first})"}
        if row.mnemonic.startswith("p."):
            operands[row.syntax] = f"x{first}, {self._random.randrange(-2, 3)}, {label}"
        if row.operation == "JUMP_REGISTER":
            self._lines.append(f"la x{first if row.syntax else 1}, {label}")
        self._lines.append(f"{row.mnemonic} {operands.get(row.syntax, f'x{first}, {label}')}")
        for _ in range(self._random.randrange(3)):
            if not (skipped := self._random.choice(self._rows)).operation.startswith(("BRANCH", "JUMP")):
                self._add(skipped)
        self._lines.append(f"{label}:")

    def assembly(self, rounds):
        """`_start` is for Linux. It reads scratch and inputs, and writes record and scratch."""
        given, recorded = 4 * (SCRATCH_WORDS + rounds * INPUT_WORDS), 4 * rounds * self.record_words
        saves = [f"x{number}, {256 + 4 * n}(sp)" for n, number in enumerate(_SAVED)]
        return "\n".join(
            [
                ".option norelax\n.globl run, _start\nrun: addi sp, sp, -320",
                *(f"sw {place}" for place in saves),
                *(f"sw zero, {offset}(sp)" for offset in range(0, 256, 4)),
                "mv x24, a0\naddi x25, a1, 2047\naddi x25, x25, 1\nmv x26, a2\nmv x27, a3\n1:",
                *self._lines,
                f"addi x24, x24, {4 * INPUT_WORDS}\naddi x27, x27, -1\nbeqz x27, 2f\nj 1b\n2:",
                *(f"lw {place}" for place in saves),
                "addi sp, sp, 320\nret",
                f"_start: li a0, 0\nli a1, {given + recorded}\nli a2, 3\nli a3, 0x22\nli a4, -1\nli a5, 0",
                f"li a7, 222\necall\nmv s0, a0\nli s1, {recorded}\nadd s1, s1, s0",
                f"li a0, 0\nmv a1, s1\nli a2, {given}\nli a7, 63\necall",
                f"li a0, {4 * SCRATCH_WORDS}\nadd a0, a0, s1\nmv a1, s1\nmv a2, s0",
                f"li a3, {rounds}\ncall run",
                f"li a0, 1\nmv a1, s0\nli a2, {recorded + 4 * SCRATCH_WORDS}\nli a7, 64\necall",
                "li a0, 0\nli a7, 93\necall\n",
            ]
        )
