"""The instruction decoder, against Capstone's disassembly of the same encodings."""

import ctypes
import itertools
import random
import re
from typing import NamedTuple

import capstone
import numpy as np
import pytest
from harness import load_harness

from pulp_sim import Cluster


class Decoded(NamedTuple):
    kind: str
    size: int
    rd: int = 0
    rs1: int = 0
    rs2: int = 0
    rs3: int = 0
    width: int = 0
    offset: int = 0


def names(prefix, first, last):
    return [f"{prefix}{number}" for number in range(first, last + 1)]


# The decoder numbers the float registers from 32.
INTEGERS = ["zero", "ra", "sp", "gp", "tp", *names("t", 0, 2), "s0", "s1", *names("a", 0, 7)]
INTEGERS += [*names("s", 2, 11), *names("t", 3, 6)]
FLOATS = [*names("ft", 0, 7), "fs0", "fs1", *names("fa", 0, 7), *names("fs", 2, 11), *names("ft", 8, 11)]
REGISTERS = {name: number for number, name in enumerate(INTEGERS + FLOATS)}

# Each row has a class, the fields that Capstone's register operands fill in turn, and the mnemonics, aliases
# included. "rd+rs1" is one operand that fills two fields, and "rd=ra" is an operand that Capstone leaves out.
FORMS = [
    ("ADD", "rd rs1 rs2", "add"),
    ("ADD", "rd rs1", "addi mv c.addi4spn"),
    ("ADD", "rd rs2", "c.mv"),
    ("ADD", "rd+rs1", "c.addi c.addi16sp"),
    ("ADD", "rd+rs1 rs2", "c.add"),
    ("ADD", "", "nop c.nop"),
    ("SUBTRACT", "rd rs1 rs2", "sub"),
    ("SUBTRACT", "rd rs2", "neg"),
    ("SUBTRACT", "rd+rs1 rs2", "c.sub"),
    ("ALU", "rd rs1 rs2", "and or xor sll srl sra slt sltu"),
    ("ALU", "rd rs1", "andi ori xori slli srli srai slti sltiu not seqz sltz"),
    ("ALU", "rd rs2", "snez sgtz"),
    ("ALU", "rd", "lui auipc c.li c.lui"),
    ("ALU", "rd+rs1", "c.andi c.slli c.srli c.srai"),
    ("ALU", "rd+rs1 rs2", "c.and c.or c.xor"),
    ("ALU", "", "fence fence.i fence.tso"),
    ("MUL", "rd rs1 rs2", "mul"),
    ("MULH", "rd rs1 rs2", "mulh mulhu mulhsu"),
    ("DIV", "rd rs1 rs2", "div rem"),
    ("DIVU", "rd rs1 rs2", "divu remu"),
    ("LOAD", "rd rs1", "lb lbu lh lhu lw flw c.lw c.flw c.lwsp c.flwsp"),
    ("STORE", "rs2 rs1", "sb sh sw fsw c.sw c.fsw c.swsp c.fswsp"),
    ("BRANCH", "rs1 rs2", "beq bne blt bge bltu bgeu"),
    ("BRANCH", "rs1", "beqz bnez bltz bgez c.beqz c.bnez"),
    ("BRANCH", "rs2", "blez bgtz"),
    ("JUMP", "rd", "jal"),
    ("JUMP", "rd=ra", "jal c.jal"),
    ("JUMP", "", "j c.j"),
    ("JUMP_REGISTER", "rd rs1", "jalr"),
    ("JUMP_REGISTER", "rs1 rd=ra", "jalr c.jalr"),
    ("JUMP_REGISTER", "rs1", "jr c.jr"),
    ("JUMP_REGISTER", "rs1=ra", "ret"),
    ("FLOAT", "rd rs1 rs2 rs3", "fmadd.s fmsub.s fnmadd.s fnmsub.s"),
    ("FLOAT", "rd rs1 rs2", "fadd.s fsub.s fmul.s fmin.s fmax.s fsgnj.s fsgnjn.s fsgnjx.s"),
    ("FLOAT", "rd rs1+rs2", "fmv.s fneg.s fabs.s"),
    ("FLOAT", "rd rs1", "fcvt.s.w fcvt.s.wu fcvt.w.s fcvt.wu.s"),
    ("FLOAT_DIV", "rd rs1 rs2", "fdiv.s"),
    ("FLOAT_DIV", "rd rs1", "fsqrt.s"),
    ("FLOAT_COMPARE", "rd rs1 rs2", "feq.s flt.s fle.s"),
    ("FLOAT_MOVE", "rd rs1", "fmv.w.x fmv.x.w fclass.s"),
    ("FLOAT_CSR", "rd rs1", "csrrw csrrs csrrc fscsr fsrm fsflags"),
    ("FLOAT_CSR", "rd", "csrr csrrwi csrrsi csrrci frcsr frrm frflags fsrmi fsflagsi"),
    ("FLOAT_CSR", "rs1", "csrw csrs csrc fscsr fsrm fsflags"),
    ("FLOAT_CSR", "", "csrwi csrsi csrci fsrmi fsflagsi"),
    ("ECALL", "", "ecall"),
]
FORM_OF = {
    (mnemonic, sum("=" not in role for role in roles.split())): (kind, roles.split())
    for kind, roles, mnemonics in FORMS
    for mnemonic in mnemonics.split()
}
# Capstone also knows the A and D extensions, breakpoints, counters and privileged instructions.
NOT_RV32IMFC = re.compile(
    r"(amo|lr\.|sc\.|rd).*|.*\.d(\..*)?|(c\.)?(f[ls]d(sp)?|ebreak|unimp)|[usm]ret|wfi|sfence\.vma"
)
CAPSTONE = capstone.Cs(capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV32 | capstone.CS_MODE_RISCVC)


def size_of(word):
    return 4 if word & 3 == 3 else 2


def disassemble(word):
    """What the decoder should say according to Capstone, or None for a reserved encoding or a hint."""
    found = next(CAPSTONE.disasm_lite(word.to_bytes(4, "little"), 0, 1), None)
    if not found:
        return None
    _, size, mnemonic, operands = found
    words = re.findall(r"-?\w+", operands)
    if re.fullmatch(r"(c\.)?s(ll|rl|ra)i", mnemonic) and int(words[-1], 0) >= 32:
        return None  # Capstone accepts these shift amounts, which exist only on RV64
    other_csr = mnemonic.startswith("csr") and not {"fflags", "frm", "fcsr"} & set(words)
    if other_csr or NOT_RV32IMFC.fullmatch(mnemonic):
        return Decoded("ILLEGAL", size)
    registers = [REGISTERS[name] for name in words if name in REGISTERS]
    kind, roles = FORM_OF[mnemonic, len(registers)]
    fields = {}
    for role in roles:
        targets, _, implied = role.partition("=")
        fields |= dict.fromkeys(targets.split("+"), REGISTERS[implied] if implied else registers.pop(0))
    if kind in ("LOAD", "STORE"):
        fields |= {"width": {"b": 1, "h": 2}.get(mnemonic[1], 4), "offset": int(words[1], 0)}
    return Decoded(kind, size, **fields)


@pytest.fixture(scope="module")
def decode(tmp_path_factory):
    library = load_harness("decoder_harness.c", tmp_path_factory.mktemp("decoder"))
    library.class_name.restype = ctypes.c_char_p

    def decode(words):
        code = np.array(words, "<u4").tobytes()
        rows = np.zeros((len(code) // 2, len(Decoded._fields)), np.int32)
        library.decode(code, len(code), rows.ctypes)
        decoded = [Decoded(library.class_name(row[0]).decode(), *row[1:]) for row in rows[::2].tolist()]
        # The operands of an illegal instruction mean nothing.
        return [Decoded(it.kind, it.size) if it.kind == "ILLEGAL" else it for it in decoded]

    return decode


def compare(decode, words):
    """Compares the decoder with Capstone on each word that Capstone knows. Returns the classes seen."""
    wrong, kinds = {}, set()
    for word, actual in zip(words, decode(words), strict=True):
        expected = disassemble(word)
        if actual.size != size_of(word) or (expected and actual != expected):
            wrong[f"{word:#010x}"] = actual, expected
        kinds |= {expected.kind} if expected else set()
    assert not dict(itertools.islice(wrong.items(), 10)), f"{len(wrong)} encodings differ"
    return kinds


def compressed_words():
    return [word for word in range(1 << 16) if size_of(word) == 2]


def structured_words(registers):
    """Every opcode, funct3 and funct7, with each of the given triples of rd, rs1 and rs2."""
    return [
        funct7 << 25 | rs2 << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode
        for opcode, funct3, funct7 in itertools.product(range(3, 128, 4), range(8), range(128))
        for rd, rs1, rs2 in registers
    ]


def test_every_16_bit_encoding(decode):
    kinds = compare(decode, compressed_words())
    assert kinds == {"ILLEGAL", "ALU", "ADD", "SUBTRACT", "LOAD", "STORE", "BRANCH", "JUMP", "JUMP_REGISTER"}


@pytest.mark.parametrize(
    "registers",
    [
        [(0, 0, 0), (21, 10, 0), (10, 21, 1), (31, 7, 3), (2, 31, 4)],
        pytest.param(list(itertools.product((0, 1, 21), (0, 1, 10), (0, 1, 2, 31))), marks=pytest.mark.slow),
    ],
    ids=["few registers", "many registers"],
)
def test_every_opcode_and_function_code(decode, registers):
    assert compare(decode, structured_words(registers)) == {"ILLEGAL", *(kind for kind, _, _ in FORMS)}


@pytest.mark.parametrize("count", [30_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_random_32_bit_encodings(decode, count):
    bits = random.Random(count).getrandbits
    assert compare(decode, [bits(32) | 3 for _ in range(count)]) >= {"ALU", "LOAD", "STORE", "FLOAT"}


@pytest.mark.parametrize("word", [0x9C05, 0x9C25, 0x1502, 0x9101, 0x9501], ids=hex)
def test_compressed_instructions_of_rv64_are_illegal(decode, word):
    """These are c.subw, c.addw and the three shifts by 32, which the emulator would otherwise run."""
    assert decode([word]) == [Decoded("ILLEGAL", 2)]


@pytest.mark.parametrize("count", [300, pytest.param(6000, marks=pytest.mark.slow)])
def test_reserved_encodings_are_refused_or_do_nothing(decode, write, count):
    """The decoder leaves reserved encodings to the emulator. Only hints, which have no effect, may run."""
    words = []
    for group in compressed_words(), structured_words([(21, 10, 2)]):
        pairs = zip(group, decode(group), strict=True)
        reserved = [word for word, it in pairs if it.kind != "ILLEGAL" and not disassemble(word)]
        words += random.Random(count).sample(reserved, min(count // 2, len(reserved)))
    entries = "".join(f".balign 8\n.{size_of(word)}byte {word}\nret\n" for word in words)
    source = f".globl run\nrun: la t0, 1f\nslli a0, a0, 3\nadd t0, t0, a0\njr t0\n.balign 8\n1: {entries}"
    with Cluster(write("reserved.S", source), cores=1, checks=False) as cluster:
        outcomes = [cluster.call("run", number, raises=False).findings for number in range(len(words))]
    ran = {}
    for word, it, findings in zip(words, decode(words), outcomes, strict=True):
        refused = [finding.kind for finding in findings] == ["illegal-instruction"]
        if not refused and (findings or it.kind not in ("ALU", "ADD") or it.rd):
            ran[f"{word:#x}"] = it
    assert not ran
    assert any(outcomes)
