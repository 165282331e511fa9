"""The standard instructions: RV32I, and the M, F and C extensions."""

from dataclasses import replace

from pulp_sim.isa.operands import RA
from pulp_sim.isa.row import Row

_R, _I, _SHIFT = "rd, rs1, rs2", "rd, rs1, imm12", "rd, rs1, shift"
_BRANCH, _LOAD, _STORE = "rs1, rs2, branch", "rd, imm12(rs1)", "rs2, store_offset(rs1)"

BASE = [
    Row("lui", "rd, upper", 0x0000_0037, "ALU", "rd = imm"),
    Row("auipc", "rd, upper", 0x0000_0017, "ALU", "rd = pc + imm"),
    Row("jal", "rd, jump", 0x0000_006F, "JUMP", "target = pc + imm"),
    Row("jalr", _LOAD, 0x0000_0067, "JUMP_REGISTER", "target = (rs1 + imm) & ~1u"),
    Row("beq", _BRANCH, 0x0000_0063, "BRANCH", "taken = rs1 == rs2"),
    Row("bne", _BRANCH, 0x0000_1063, "BRANCH", "taken = rs1 != rs2"),
    Row("blt", _BRANCH, 0x0000_4063, "BRANCH", "taken = (int32_t)rs1 < (int32_t)rs2"),
    Row("bge", _BRANCH, 0x0000_5063, "BRANCH", "taken = (int32_t)rs1 >= (int32_t)rs2"),
    Row("bltu", _BRANCH, 0x0000_6063, "BRANCH", "taken = rs1 < rs2"),
    Row("bgeu", _BRANCH, 0x0000_7063, "BRANCH", "taken = rs1 >= rs2"),
    Row("lb", _LOAD, 0x0000_0003, "LOAD", width=1, sign_extends=True),
    Row("lh", _LOAD, 0x0000_1003, "LOAD", width=2, sign_extends=True),
    Row("lw", _LOAD, 0x0000_2003, "LOAD", width=4),
    Row("lbu", _LOAD, 0x0000_4003, "LOAD", width=1),
    Row("lhu", _LOAD, 0x0000_5003, "LOAD", width=2),
    Row("sb", _STORE, 0x0000_0023, "STORE", width=1),
    Row("sh", _STORE, 0x0000_1023, "STORE", width=2),
    Row("sw", _STORE, 0x0000_2023, "STORE", width=4),
    Row("addi", _I, 0x0000_0013, "ADD", "rd = rs1 + imm"),
    Row("slti", _I, 0x0000_2013, "ALU", "rd = (int32_t)rs1 < (int32_t)imm"),
    Row("sltiu", _I, 0x0000_3013, "ALU", "rd = rs1 < imm"),
    Row("xori", _I, 0x0000_4013, "ALU", "rd = rs1 ^ imm"),
    Row("ori", _I, 0x0000_6013, "ALU", "rd = rs1 | imm"),
    Row("andi", _I, 0x0000_7013, "ALU", "rd = rs1 & imm"),
    Row("slli", _SHIFT, 0x0000_1013, "ALU", "rd = rs1 << imm"),
    Row("srli", _SHIFT, 0x0000_5013, "ALU", "rd = rs1 >> imm"),
    Row("srai", _SHIFT, 0x4000_5013, "ALU", "rd = (int32_t)rs1 >> imm"),
    Row("add", _R, 0x0000_0033, "ADD", "rd = rs1 + rs2"),
    Row("sub", _R, 0x4000_0033, "SUBTRACT", "rd = rs1 - rs2"),
    Row("sll", _R, 0x0000_1033, "ALU", "rd = rs1 << rs2 % 32"),
    Row("slt", _R, 0x0000_2033, "ALU", "rd = (int32_t)rs1 < (int32_t)rs2"),
    Row("sltu", _R, 0x0000_3033, "ALU", "rd = rs1 < rs2"),
    Row("xor", _R, 0x0000_4033, "ALU", "rd = rs1 ^ rs2"),
    Row("srl", _R, 0x0000_5033, "ALU", "rd = rs1 >> rs2 % 32"),
    Row("sra", _R, 0x4000_5033, "ALU", "rd = (int32_t)rs1 >> rs2 % 32"),
    Row("or", _R, 0x0000_6033, "ALU", "rd = rs1 | rs2"),
    Row("and", _R, 0x0000_7033, "ALU", "rd = rs1 & rs2"),
    Row("fence", "ordering", 0x0000_000F, "ALU"),
    Row("fence.i", "ordering", 0x0000_100F, "ALU"),
    Row("ecall", "", 0x0000_0073, "ECALL"),
    Row("ebreak", "", 0x0010_0073, "ILLEGAL"),
    Row("unimp", "", 0xC000_1073, "ILLEGAL"),
]

MULTIPLY = [
    Row("mul", _R, 0x0200_0033, "MUL", "rd = rs1 * rs2"),
    Row("mulh", _R, 0x0200_1033, "MULH", "rd = (int64_t)(int32_t)rs1 * (int32_t)rs2 >> 32"),
    Row("mulhsu", _R, 0x0200_2033, "MULH", "rd = (int64_t)(int32_t)rs1 * rs2 >> 32"),
    Row("mulhu", _R, 0x0200_3033, "MULH", "rd = (uint64_t)rs1 * rs2 >> 32"),
    Row("div", _R, 0x0200_4033, "DIV", "rd = signed_quotient(rs1, rs2)"),
    Row("divu", _R, 0x0200_5033, "DIVU", "rd = rs2 ? rs1 / rs2 : ~0u"),
    Row("rem", _R, 0x0200_6033, "DIV", "rd = rs1 - signed_quotient(rs1, rs2) * rs2"),
    Row("remu", _R, 0x0200_7033, "DIVU", "rd = rs2 ? rs1 % rs2 : rs1"),
]

_FUSED, _ROUNDED = "fd, fs1, fs2, fs3, rm", "fd, fs1, fs2, rm"
_BINARY, _COMPARE = "fd, fs1, fs2", "rd, fs1, fs2"
_CSR, _CSR_BITS = "rd, float_csr, rs1", "rd, float_csr, csr_bits"

FLOAT = [
    Row("fmadd.s", _FUSED, 0x0000_0043, "FLOAT", "fd = fused(fpu, fs1, fs2, fs3)"),
    Row("fmsub.s", _FUSED, 0x0000_0047, "FLOAT", "fd = fused(fpu, fs1, fs2, -fs3)"),
    Row("fnmsub.s", _FUSED, 0x0000_004B, "FLOAT", "fd = fused(fpu, -fs1, fs2, fs3)"),
    Row("fnmadd.s", _FUSED, 0x0000_004F, "FLOAT", "fd = fused(fpu, -fs1, fs2, -fs3)"),
    Row("fadd.s", _ROUNDED, 0x0000_0053, "FLOAT", "fd = sum(fpu, fs1, fs2)"),
    Row("fsub.s", _ROUNDED, 0x0800_0053, "FLOAT", "fd = sum(fpu, fs1, -fs2)"),
    Row("fmul.s", _ROUNDED, 0x1000_0053, "FLOAT", "fd = product(fpu, fs1, fs2)"),
    Row("fdiv.s", _ROUNDED, 0x1800_0053, "FLOAT_DIV", "fd = quotient(fpu, fs1, fs2)"),
    Row("fsqrt.s", "fd, fs1, rm", 0x5800_0053, "FLOAT_DIV", "fd = square_root(fpu, fs1)"),
    Row("fsgnj.s", _BINARY, 0x2000_0053, "FLOAT", "rd = (rs1 & ~SIGN) | (rs2 & SIGN)"),
    Row("fsgnjn.s", _BINARY, 0x2000_1053, "FLOAT", "rd = (rs1 & ~SIGN) | (~rs2 & SIGN)"),
    Row("fsgnjx.s", _BINARY, 0x2000_2053, "FLOAT", "rd = rs1 ^ (rs2 & SIGN)"),
    Row("fmin.s", _BINARY, 0x2800_0053, "FLOAT_MIN_MAX", "fd = minimum(fpu, fs1, fs2)"),
    Row("fmax.s", _BINARY, 0x2800_1053, "FLOAT_MIN_MAX", "fd = maximum(fpu, fs1, fs2)"),
    Row("feq.s", _COMPARE, 0xA000_2053, "FLOAT_COMPARE", "rd = equal(fpu, fs1, fs2)"),
    Row("flt.s", _COMPARE, 0xA000_1053, "FLOAT_COMPARE", "rd = less(fpu, fs1, fs2)"),
    Row("fle.s", _COMPARE, 0xA000_0053, "FLOAT_COMPARE", "rd = less_or_equal(fpu, fs1, fs2)"),
    Row("fclass.s", "rd, fs1", 0xE000_1053, "FLOAT_MOVE", "rd = float_class(SINGLE, rs1)"),
    Row("fcvt.w.s", "rd, fs1, rm", 0xC000_0053, "FLOAT", "rd = to_integer(fpu, fs1, INT32_MIN, INT32_MAX)"),
    Row("fcvt.wu.s", "rd, fs1, rm", 0xC010_0053, "FLOAT", "rd = to_integer(fpu, fs1, 0, UINT32_MAX)"),
    Row("fcvt.s.w", "fd, rs1, rm", 0xD000_0053, "FLOAT", "fd = from_integer(fpu, (int32_t)rs1)"),
    Row("fcvt.s.wu", "fd, rs1, rm", 0xD010_0053, "FLOAT", "fd = from_integer(fpu, rs1)"),
    Row("csrrw", _CSR, 0x0000_1073, "FLOAT_CSR", "rd = change_csr(core, imm2, ~0u, rs1)"),
    Row("csrrs", _CSR, 0x0000_2073, "FLOAT_CSR", "rd = change_csr(core, imm2, 0, rs1)"),
    Row("csrrc", _CSR, 0x0000_3073, "FLOAT_CSR", "rd = change_csr(core, imm2, rs1, 0)"),
    Row("csrrwi", _CSR_BITS, 0x0000_5073, "FLOAT_CSR", "rd = change_csr(core, imm2, ~0u, imm)"),
    Row("csrrsi", _CSR_BITS, 0x0000_6073, "FLOAT_CSR", "rd = change_csr(core, imm2, 0, imm)"),
    Row("csrrci", _CSR_BITS, 0x0000_7073, "FLOAT_CSR", "rd = change_csr(core, imm2, imm, 0)"),
]

# Machine mode, as the SDK's runtime uses it. Only PULP's instruction sets have these.
SYSTEM = [
    *(Row(f"csrr{n}", "rd, csr, rs1", 0x73 | code << 12, "SYSTEM") for code, n in enumerate("wsc", 1)),
    *(Row(f"csrr{n}i", "rd, csr, csr_bits", 0x73 | code << 12, "SYSTEM") for code, n in enumerate("wsc", 5)),
    Row("csrr", "rd, mhartid", 0xF140_2073, "ALU", "rd = core->hart_id"),
    Row("mret", "", 0x3020_0073, "SYSTEM"),
    Row("wfi", "", 0x1050_0073, "SYSTEM"),
]

_FLOAT_TRANSFERS = [
    Row("flw", "fd, imm12(rs1)", 0x0000_2007, "LOAD", width=4),
    Row("fsw", "fs2, store_offset(rs1)", 0x0000_2027, "STORE", width=4),
    Row("fmv.x.w", "rd, fs1", 0xE000_0053, "FLOAT_MOVE", "rd = rs1"),
    Row("fmv.w.x", "fd, rs1", 0xF000_0053, "FLOAT_MOVE", "rd = rs1"),
]

_BY_MNEMONIC = {row.mnemonic: row for row in (*BASE, *_FLOAT_TRANSFERS)}


def _form_of(full: str, mnemonic: str, syntax: str, match: int, **implied: int) -> Row:
    """A compressed form or an alias, which does what the full instruction does."""
    return replace(_BY_MNEMONIC[full], mnemonic=mnemonic, syntax=syntax, match=match, implied=implied)


ALIASES = [
    _form_of("addi", "nop", "", 0x0000_0013),
    _form_of("addi", "li", "rd, imm12", 0x0000_0013),
    _form_of("addi", "mv", "rd, rs1", 0x0000_0013),
    _form_of("jal", "j", "jump", 0x0000_006F),
    _form_of("jalr", "ret", "", 0x0000_8067, rs1=RA),
    _form_of("beq", "beqz", "rs1, branch", 0x0000_0063),
    _form_of("bne", "bnez", "rs1, branch", 0x0000_1063),
]

COMPRESSED = [
    _form_of("unimp", "c.unimp", "", 0x0000),
    _form_of("addi", "c.addi4spn", "rd', sp, c_frame_offset", 0x0000),
    _form_of("lw", "c.lw", "rd', c_offset(rs1')", 0x4000),
    _form_of("sw", "c.sw", "rs2', c_offset(rs1')", 0xC000),
    _form_of("addi", "c.nop", "", 0x0001),
    _form_of("addi", "c.addi", "c_rd_rs1, c_imm", 0x0001),
    _form_of("jal", "c.jal", "c_jump", 0x2001, rd=RA),
    _form_of("addi", "c.li", "rd, c_imm", 0x4001),
    _form_of("addi", "c.addi16sp", "sp_twice, c_frame_size", 0x6101),
    _form_of("lui", "c.lui", "rd, c_upper", 0x6001),
    _form_of("srli", "c.srli", "rd_rs1', c_shift", 0x8001),
    _form_of("srai", "c.srai", "rd_rs1', c_shift", 0x8401),
    _form_of("andi", "c.andi", "rd_rs1', c_imm", 0x8801),
    _form_of("sub", "c.sub", "rd_rs1', rs2'", 0x8C01),
    _form_of("xor", "c.xor", "rd_rs1', rs2'", 0x8C21),
    _form_of("or", "c.or", "rd_rs1', rs2'", 0x8C41),
    _form_of("and", "c.and", "rd_rs1', rs2'", 0x8C61),
    _form_of("jal", "c.j", "c_jump", 0xA001),
    _form_of("beq", "c.beqz", "rs1', c_branch", 0xC001),
    _form_of("bne", "c.bnez", "rs1', c_branch", 0xE001),
    _form_of("slli", "c.slli", "c_rd_rs1, c_shift", 0x0002),
    _form_of("lw", "c.lwsp", "c_loaded, c_load_offset(sp)", 0x4002),
    _form_of("jalr", "c.jr", "c_rs1", 0x8002),
    _form_of("add", "c.mv", "rd, c_rs2", 0x8002),
    _form_of("ebreak", "c.ebreak", "", 0x9002),
    _form_of("jalr", "c.jalr", "c_rs1", 0x9002, rd=RA),
    _form_of("add", "c.add", "c_rd_rs1, c_rs2", 0x9002),
    _form_of("sw", "c.swsp", "c_rs2, c_store_offset(sp)", 0xC002),
]

# These exist only where floats have registers of their own.
FLOAT_REGISTERS = [
    *_FLOAT_TRANSFERS,
    _form_of("flw", "c.flw", "fd', c_offset(rs1')", 0x6000),
    _form_of("fsw", "c.fsw", "fs2', c_offset(rs1')", 0xE000),
    _form_of("flw", "c.flwsp", "fd, c_load_offset(sp)", 0x6002),
    _form_of("fsw", "c.fswsp", "c_fs2, c_store_offset(sp)", 0xE002),
]
