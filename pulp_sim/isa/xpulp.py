"""PULP's scalar extensions, Xpulpv2: accesses, hardware loops, and arithmetic on bits and halfwords."""

from collections.abc import Iterator

from pulp_sim.isa.row import Row

_R, _UNARY, _ACCUMULATES = "rd, rs1, rs2", "rd, rs1", "accumulator, rs1, rs2"


def _accesses() -> Iterator[Row]:
    """Each adds an immediate or a register to its base: afterwards if there is a `!`, and else before."""
    for name, code, width in ("b", 0, 1), ("h", 1, 2), ("w", 2, 4), ("bu", 4, 1), ("hu", 5, 2):
        loads = {
            "rd, imm12(rs1!)": 0x000B | code << 12,
            "rd, load_index(rs1!)": 0x700B | code << 28,
            "rd, load_index(rs1)": 0x7003 | code << 28,
        }
        for syntax, match in loads.items():
            yield Row(f"p.l{name}", syntax, match, "LOAD", "", width, code < 2, "!" in syntax)
        stores = {
            "rs2, store_offset(rs1!)": 0x002B | code << 12,
            "rs2, store_index(rs1!)": 0x402B | code << 12,
            "rs2, store_index(rs1)": 0x4023 | code << 12,
        }
        for syntax, match in stores.items() if code < 4 else ():
            yield Row(f"p.s{name}", syntax, match, "STORE", "", width, False, "!" in syntax)
    yield Row("p.elw", "rd, imm12(rs1)", 0x6003, "LOAD", width=4)


def _loop(mnemonic: str, operands: str, match: int, operation: str) -> Row:
    effect = f"loop = changed_loop(loop, OP_{operation}, pc, imm, rs1 + imm2)"
    return Row(mnemonic, f"loop, {operands}", match, operation, effect)


_LOOPS = [
    _loop("lp.starti", "loop_offset", 0x007B, "LOOP_START"),
    _loop("lp.endi", "loop_offset", 0x107B, "LOOP_END"),
    _loop("lp.count", "rs1", 0x207B, "LOOP_COUNT"),
    _loop("lp.counti", "loop_count", 0x307B, "LOOP_COUNT"),
    _loop("lp.setup", "rs1, loop_offset", 0x407B, "LOOP_SETUP"),
    _loop("lp.setupi", "loop_count, short_loop_offset", 0x507B, "LOOP_SETUP"),
]

_GENERAL = [
    Row("p.beqimm", "rs1, compared, branch", 0x0000_2063, "BRANCH", "taken = rs1 == imm2"),
    Row("p.bneimm", "rs1, compared, branch", 0x0000_3063, "BRANCH", "taken = rs1 != imm2"),
    Row("p.abs", _UNARY, 0x0400_0033, "ALU", "rd = (int32_t)rs1 < 0 ? -rs1 : rs1"),
    Row("p.slet", _R, 0x0400_2033, "ALU", "rd = (int32_t)rs1 <= (int32_t)rs2"),
    Row("p.sletu", _R, 0x0400_3033, "ALU", "rd = rs1 <= rs2"),
    Row("p.min", _R, 0x0400_4033, "ALU", "rd = (int32_t)rs1 < (int32_t)rs2 ? rs1 : rs2"),
    Row("p.minu", _R, 0x0400_5033, "ALU", "rd = rs1 < rs2 ? rs1 : rs2"),
    Row("p.max", _R, 0x0400_6033, "ALU", "rd = (int32_t)rs1 > (int32_t)rs2 ? rs1 : rs2"),
    Row("p.maxu", _R, 0x0400_7033, "ALU", "rd = rs1 > rs2 ? rs1 : rs2"),
    Row("p.ror", _R, 0x0800_5033, "ALU", "rd = __builtin_rotateright32(rs1, rs2)"),
    Row("p.ff1", _UNARY, 0x1000_0033, "ALU", "rd = rs1 ? __builtin_ctz(rs1) : 32"),
    Row("p.fl1", _UNARY, 0x1000_1033, "ALU", "rd = rs1 ? 31 - __builtin_clz(rs1) : 32"),
    Row("p.clb", _UNARY, 0x1000_2033, "ALU", "rd = rs1 ? __builtin_clrsb(rs1) : 0"),
    Row("p.cnt", _UNARY, 0x1000_3033, "ALU", "rd = __builtin_popcount(rs1)"),
    Row("p.exths", _UNARY, 0x1000_4033, "ALU", "rd = (int16_t)rs1"),
    Row("p.exthz", _UNARY, 0x1000_5033, "ALU", "rd = (uint16_t)rs1"),
    Row("p.extbs", _UNARY, 0x1000_6033, "ALU", "rd = (int8_t)rs1"),
    Row("p.extbz", _UNARY, 0x1000_7033, "ALU", "rd = (uint8_t)rs1"),
    Row("p.clip", "rd, rs1, shift", 0x1400_1033, "ALU", "rd = clip(rs1, ~largest(imm), largest(imm))"),
    Row("p.clipu", "rd, rs1, shift", 0x1400_2033, "ALU", "rd = clip(rs1, 0, largest(imm))"),
    Row("p.clipr", _R, 0x1400_5033, "ALU", "rd = clip(rs1, ~rs2, rs2)"),
    Row("p.clipur", _R, 0x1400_6033, "ALU", "rd = clip(rs1, 0, rs2)"),
    Row("p.mac", _ACCUMULATES, 0x4200_0033, "MAC", "rd = rs3 + rs1 * rs2"),
    Row("p.msu", _ACCUMULATES, 0x4200_1033, "MAC", "rd = rs3 - rs1 * rs2"),
]


def _bit_fields() -> Iterator[Row]:
    """A field is given by its length less one and its lowest bit: as two immediates, or packed in rs2."""
    effects = {
        "extract": "signed_field(rs1, {mask}, {low})",
        "extractu": "(rs1 & {mask}) >> {low}",
        "insert": "(rs3 & ~{mask}) | (rs1 << {low} & {mask})",
        "bclr": "rs1 & ~{mask}",
        "bset": "rs1 | {mask}",
    }
    forms = (
        ("", "second_shift, shift", 0xC000_0033, "imm2", "imm"),
        ("r", "rs2", 0x8000_0033, "rs2 / 32 % 32", "rs2 % 32"),
    )
    for code, (name, effect) in enumerate(effects.items()):
        for suffix, operands, match, length, low in forms:
            syntax = f"{'accumulator' if name == 'insert' else 'rd'}, rs1, {operands}"
            expression = effect.format(mask=f"field_mask({length}, {low})", low=low)
            yield Row(f"p.{name}{suffix}", syntax, match | code << 12, "ALU", f"rd = {expression}")


def _normalised(value: str, shift: str, *, signed: bool, rounds: bool) -> str:
    """The sum wraps to 32 bits before it is shifted."""
    return f"rd = ({'' if signed else 'u'}int32_t)({value}{f' + (1u << {shift} >> 1)' * rounds}) >> {shift}"


def _fixed_point() -> Iterator[Row]:
    for signed, rounds in (True, False), (True, True), (False, False), (False, True):
        suffix, how = f"{'r' * rounds}n", {"signed": signed, "rounds": rounds}
        for name, code, sign in ("add", 2, "+"), ("sub", 3, "-"):
            mnemonic = f"p.{name}{'u' * (not signed)}{suffix}"
            match = 0x5B | code << 12 | rounds << 14 | (not signed) << 31
            yield Row(
                mnemonic, f"{_R}, second_shift", match, "ALU", _normalised(f"rs1 {sign} rs2", "imm2", **how)
            )
            effect = _normalised(f"rs3 {sign} rs1", "rs2 % 32", **how)
            yield Row(f"{mnemonic}r", _ACCUMULATES, match | 1 << 30, "ALU", effect)
        for accumulates, high in (False, False), (False, True), (True, False), (True, True):
            mnemonic = f"p.{'mac' if accumulates else 'mul'}{'hh' * high}{'s' if signed else 'u'}"
            syntax = _ACCUMULATES if accumulates else _R
            match = 0x5B | accumulates << 12 | rounds << 14 | high << 30 | signed << 31
            half = f"(uint32_t)({'' if signed else 'u'}int16_t)({{}} >> {16 * high})"
            effect = _normalised(f"rs3 + {half.format('rs1')} * {half.format('rs2')}", "imm2", **how)
            yield Row(mnemonic + suffix, f"{syntax}, second_shift", match, "ALU", effect)
            yield from [Row(mnemonic, syntax, match, "ALU", effect)] * (not rounds)


XPULPV2 = [*_accesses(), *_LOOPS, *_GENERAL, *_bit_fields(), *_fixed_point()]
XGAP9 = [Row("p.bitrev", "rd, rs1, shift, radix", 0xC000_5033, "ALU", "rd = reversed_digits(rs1, imm, imm2)")]
