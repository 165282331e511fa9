"""PULP's integer SIMD, pv.*: two halfwords (.h) or four bytes (.b) in a register.

The second operand is a vector, or one value for every lane: from a register (.sc) or an immediate (.sci).
"""

from collections.abc import Callable, Iterable, Iterator

from pulp_sim.isa.row import Row

_R, _ACCUMULATES = "rd, rs1, rs2", "accumulator, rs1, rs2"
_SIZES = {"h": 16, "b": 8}

# By the value of bits 31 to 26: the name, whether the lanes are signed, and what happens in each.
_LANEWISE = {
    0x00: ("add", True, "{a} + {b}"),
    0x02: ("sub", True, "{a} - {b}"),
    0x04: ("avg", True, "({type})({a} + {b}) >> 1"),
    0x06: ("avgu", False, "({type})({a} + {b}) >> 1"),
    0x08: ("min", True, "{a} < {b} ? {a} : {b}"),
    0x0A: ("minu", False, "{a} < {b} ? {a} : {b}"),
    0x0C: ("max", True, "{a} > {b} ? {a} : {b}"),
    0x0E: ("maxu", False, "{a} > {b} ? {a} : {b}"),
    0x10: ("srl", False, "{a} >> ({b} & ({bits} - 1))"),
    0x12: ("sra", True, "{a} >> ({b} & ({bits} - 1))"),
    0x14: ("sll", False, "{a} << ({b} & ({bits} - 1))"),
    0x16: ("or", True, "{a} | {b}"),
    0x18: ("xor", True, "{a} ^ {b}"),
    0x1A: ("and", True, "{a} & {b}"),
    0x01: ("cmpeq", True, "-({a} == {b})"),
    0x03: ("cmpne", True, "-({a} != {b})"),
    0x05: ("cmpgt", True, "-({a} > {b})"),
    0x07: ("cmpge", True, "-({a} >= {b})"),
    0x09: ("cmplt", True, "-({a} < {b})"),
    0x0B: ("cmple", True, "-({a} <= {b})"),
    0x0D: ("cmpgtu", False, "-({a} > {b})"),
    0x0F: ("cmpgeu", False, "-({a} >= {b})"),
    0x11: ("cmpltu", False, "-({a} < {b})"),
    0x13: ("cmpleu", False, "-({a} <= {b})"),
}
# Likewise: the name, and whether the lanes of each operand are signed.
_DOT_PRODUCTS = {0x20: ("dotup", False, False), 0x22: ("dotusp", False, True), 0x26: ("dotsp", True, True)}
_ADDS_TO_RD = 0x08


def _type(bits: int, signed: bool) -> str:
    return f"{'' if signed else 'u'}int{bits}_t"


def lane(register: str, bits: int, number: int | str, signed: bool = False) -> str:
    return f"({_type(bits, signed)})({register} >> {bits} * ({number}))"


def packed(lanes: Iterable[str]) -> str:
    """The lowest lane comes first."""
    lanes = list(lanes)
    return f"rd = pack{len(lanes)}({', '.join(lanes)})"


def _row(name: str, size: str, syntax: str, code: int, form: int, effect: str) -> Row:
    return Row(f"pv.{name}.{size}", syntax, code << 26 | (form + (size == "b")) << 12 | 0x57, "ALU", effect)


def _forms(bits: int, signed: bool) -> Iterator[tuple[str, str, int, Callable[[int], str]]]:
    """The suffix, the second operand, bits 14 to 12, and that operand's value in a lane."""
    yield "", "rs2", 0, lambda n: lane("rs2", bits, n, signed)
    yield ".sc", "rs2", 4, lambda n: lane("rs2", bits, 0, signed)
    yield ".sci", "lane_imm" if signed else "lane_uimm", 6, lambda n: lane("imm", bits, 0, signed)


def _arithmetic(size: str, bits: int) -> Iterator[Row]:
    numbers = range(32 // bits)
    for code, (name, signed, effect) in _LANEWISE.items():
        for suffix, operand, form, second in _forms(bits, signed):
            how = {"type": _type(bits, signed), "bits": bits}
            lanes = (effect.format(a=lane("rs1", bits, n, signed), b=second(n), **how) for n in numbers)
            yield _row(name + suffix, size, f"rd, rs1, {operand}", code, form, packed(lanes))
    for code, (name, first_signed, signed) in _DOT_PRODUCTS.items():
        for suffix, operand, form, second in _forms(bits, signed):
            terms = " + ".join(
                f"(uint32_t){lane('rs1', bits, n, first_signed)} * {second(n)}" for n in numbers
            )
            yield _row(name + suffix, size, f"rd, rs1, {operand}", code, form, f"rd = {terms}")
            syntax = f"accumulator, rs1, {operand}"
            yield _row(f"s{name}{suffix}", size, syntax, code | _ADDS_TO_RD, form, f"rd = rs3 + {terms}")
    magnitudes = (f"__builtin_abs({lane('rs1', bits, n, True)})" for n in numbers)
    yield _row("abs", size, "rd, rs1", 0x1C, 0, packed(magnitudes))


def _moves(size: str, bits: int) -> Iterator[Row]:
    count = 32 // bits
    for name, code, signed in ("extract", 0x1E, True), ("extractu", 0x24, False):
        yield _row(
            name, size, "rd, rs1, lane_uimm", code, 6, f"rd = {lane('rs1', bits, f'imm % {count}', signed)}"
        )
    lanes = (f"imm % {count} == {n} ? rs1 : {lane('rs3', bits, n)}" for n in range(count))
    yield _row("insert", size, "accumulator, rs1, lane_uimm", 0x2C, 6, packed(lanes))
    choices = [lane("rs2", bits, n) for n in range(count)]
    yield _row(
        "shuffle", size, _R, 0x30, 0, packed(lane("rs1", bits, f"{each} % {count}") for each in choices)
    )
    lanes = (lane(f"({each} & {count} ? rs1 : rs3)", bits, f"{each} % {count}") for each in choices)
    yield _row("shuffle2", size, _ACCUMULATES, 0x32, 0, packed(lanes))


def _permutations() -> Iterator[Row]:
    syntax = "rd, rs1, lane_uimm"
    yield _row(
        "shuffle.sci", "h", syntax, 0x30, 6, packed(lane("rs1", 16, f"imm >> {n} & 1") for n in (0, 1))
    )
    for top, code in enumerate((0x30, 0x3A, 0x3C, 0x3E)):
        lanes = [*(lane("rs1", 8, f"imm >> {2 * n} & 3") for n in range(3)), lane("rs1", 8, top)]
        yield _row(f"shufflei{top}.sci", "b", syntax, code, 6, packed(lanes))
    yield _row("pack", "h", _R, 0x34, 0, packed(["rs2", "rs1"]))
    yield _row("packhi", "b", _ACCUMULATES, 0x36, 0, packed(["rs3", "rs3 >> 8", "rs2", "rs1"]))
    yield _row("packlo", "b", _ACCUMULATES, 0x38, 0, packed(["rs2", "rs1", "rs3 >> 16", "rs3 >> 24"]))


def _complex() -> Iterator[Row]:
    """The real part is in the low half. These forms halve their result up to three times."""
    a, b, c, d = (lane(register, 16, n, True) for register in ("rs1", "rs2") for n in (0, 1))
    for shift, suffix in enumerate(("", ".div2", ".div4", ".div8")):
        real, imaginary = f"(int64_t){a} * {c} - {b} * {d}", f"(int64_t){a} * {d} + {b} * {c}"
        effects = {
            ("cplxmul.h.r", 0x5400_0057): [f"({real}) >> {15 + shift}", "rs3 >> 16"],
            ("cplxmul.h.i", 0x5600_0057): ["rs3", f"({imaginary}) >> {15 + shift}"],
            ("subrotmj.h", 0x6C00_0057): [f"(int16_t)({x} - {y}) >> {shift}" for x, y in ((b, d), (c, a))],
        }
        for name, sign, match in (("add.h", "+", 0x7400_0057), ("sub.h", "-", 0x6400_0057)) if shift else ():
            effects[name, match] = [f"(int16_t)({x} {sign} {y}) >> {shift}" for x, y in ((a, c), (b, d))]
        for (name, match), lanes in effects.items():
            syntax = _ACCUMULATES if name.startswith("cplxmul") else _R
            yield Row(f"pv.{name}{suffix}", syntax, match | shift << 13, "ALU", packed(lanes))
    yield Row("pv.cplxconj.h", "rd, rs1", 0x5C00_0057, "ALU", packed([a, f"-{b}"]))


XPULPV2 = [
    *(row for size, bits in _SIZES.items() for row in (*_arithmetic(size, bits), *_moves(size, bits))),
    *_permutations(),
]
XGAP9 = [*_complex(), Row("pv.pack.h.h", _R, 0xD200_0057, "ALU", packed(["rs2 >> 16", "rs1 >> 16"]))]
