"""16-bit floats in the integer registers: float16 (.h, which is Zhinx) and bfloat16 (.ah), in 1 or 2 lanes.

A scalar result is sign-extended. bfloat16 and the vectors always round as frm says, because they use the bits
of the rounding mode to name their format.
"""

from collections.abc import Iterator

from pulp_sim.isa.operands import DYNAMIC
from pulp_sim.isa.row import Row
from pulp_sim.isa.simd import packed

_FORMATS = {"h": "HALF", "ah": "BFLOAT"}
_SOURCES = {"s": 0, "h": 1, "ah": 2}  # as `enum FloatFormat`
_TWO_LANES = 4
_SIGN = "0x8000"

# What happens in a lane. {f} is the format, and {a}, {b} and {c} are the operands.
_LANE = {
    "add": "short_sum({f}, fpu, {a}, {b})",
    "sub": f"short_sum({{f}}, fpu, {{a}}, {{b}} ^ {_SIGN})",
    "mul": "short_product({f}, fpu, {a}, {b})",
    "div": "short_quotient({f}, fpu, {a}, {b})",
    "sqrt": "short_square_root({f}, fpu, {a})",
    "madd": "short_fused({f}, fpu, {a}, {b}, {c})",
    "msub": f"short_fused({{f}}, fpu, {{a}}, {{b}}, {{c}} ^ {_SIGN})",
    "nmsub": f"short_fused({{f}}, fpu, {{a}} ^ {_SIGN}, {{b}}, {{c}})",
    "nmadd": f"short_fused({{f}}, fpu, {{a}} ^ {_SIGN}, {{b}}, {{c}} ^ {_SIGN})",
    "min": "short_bits({f}, minimum(fpu, widen({f}, {a}), widen({f}, {b})))",
    "max": "short_bits({f}, maximum(fpu, widen({f}, {a}), widen({f}, {b})))",
    "sgnj": f"({{a}} & ~{_SIGN}) | ({{b}} & {_SIGN})",
    "sgnjn": f"({{a}} & ~{_SIGN}) | (~{{b}} & {_SIGN})",
    "sgnjx": f"{{a}} ^ ({{b}} & {_SIGN})",
    "eq": "equal(fpu, widen({f}, {a}), widen({f}, {b}))",
    "ne": "!equal(fpu, widen({f}, {a}), widen({f}, {b}))",
    "lt": "less(fpu, widen({f}, {a}), widen({f}, {b}))",
    "le": "less_or_equal(fpu, widen({f}, {a}), widen({f}, {b}))",
    "gt": "less(fpu, widen({f}, {b}), widen({f}, {a}))",
    "ge": "less_or_equal(fpu, widen({f}, {b}), widen({f}, {a}))",
    "class": "float_class({f}, {a})",
}
_LANE |= {"mac": _LANE["madd"], "mre": _LANE["nmsub"]}
_CLASSES = dict.fromkeys(("eq", "ne", "lt", "le", "gt", "ge"), "FLOAT_COMPARE")
_CLASSES |= {"div": "FLOAT_DIV", "sqrt": "FLOAT_DIV", "class": "FLOAT_MOVE"}

_FUSED = {"madd": 0x0400_0043, "msub": 0x0400_0047, "nmsub": 0x0400_004B, "nmadd": 0x0400_004F}
_ROUNDED = {"add": 0x0400_0053, "sub": 0x0C00_0053, "mul": 0x1400_0053, "div": 0x1C00_0053}
_UNROUNDED = {"sgnj": 0x2400_0053, "sgnjn": 0x2400_1053, "sgnjx": 0x2400_2053}
_UNROUNDED |= {"min": 0x2C00_0053, "max": 0x2C00_1053}
_COMPARISONS = {"eq": 0xA400_2053, "lt": 0xA400_1053, "le": 0xA400_0053}
_VECTOR_CODES = {"add": 1, "sub": 2, "mul": 3, "div": 4, "min": 5, "max": 6, "mac": 8, "mre": 9}
_VECTOR_CODES |= {
    "sgnj": 13,
    "sgnjn": 14,
    "sgnjx": 15,
    "eq": 16,
    "ne": 17,
    "lt": 18,
    "ge": 19,
    "le": 20,
    "gt": 21,
}


def _rounding(
    mnemonic: str, syntax: str, match: int, operation: str, effect: str, source: str, alt: bool
) -> Row:
    """A scalar instruction that rounds. With `alt`, the reserved mode 5 says that it is for bfloat16."""
    implied = {"float_format": _SOURCES[source]}
    if alt:
        return Row(
            mnemonic, syntax, match | 5 << 12, operation, effect, implied=implied | {"rounding": DYNAMIC}
        )
    return Row(mnemonic, f"{syntax}, rm", match, operation, effect, implied=implied)


def _scalars(suffix: str) -> Iterator[Row]:
    form, alt = _FORMATS[suffix], suffix == "ah"

    def effect(name: str) -> str:
        return f"rd = (int16_t)({_LANE[name].format(f=form, a='rs1', b='rs2', c='rs3')})"

    groups = ("fd, fs1, fs2, fs3", _FUSED), ("fd, fs1, fs2", _ROUNDED), ("fd, fs1", {"sqrt": 0x5C00_0053})
    for syntax, group in groups:
        for name, match in group.items():
            yield _rounding(
                f"f{name}.{suffix}", syntax, match, _CLASSES.get(name, "FLOAT"), effect(name), suffix, alt
            )
    groups = ("fd, fs1, fs2", _UNROUNDED), ("rd, fs1, fs2", _COMPARISONS), ("rd, fs1", {"class": 0xE400_1053})
    for syntax, group in groups:
        for name, match in group.items():
            operation, implied = _CLASSES.get(name, "FLOAT"), {"float_format": _SOURCES[suffix]}
            yield Row(
                f"f{name}.{suffix}", syntax, match | alt << 14, operation, effect(name), implied=implied
            )
    for name, unsigned, limits in ("w", 0, "INT32_MIN, INT32_MAX"), ("wu", 1, "0, UINT32_MAX"):
        to, back = (
            f"rd = to_integer(fpu, widen({form}, rs1), {limits})",
            "rs1" if unsigned else "(int32_t)rs1",
        )
        yield _rounding(
            f"fcvt.{name}.{suffix}", "rd, fs1", 0xC400_0053 | unsigned << 20, "FLOAT", to, suffix, alt
        )
        back = f"rd = (int16_t)narrow({form}, fpu, {back}, 0, 0)"
        yield _rounding(
            f"fcvt.{suffix}.{name}", "fd, rs1", 0xD400_0053 | unsigned << 20, "FLOAT", back, suffix, alt
        )
    from_single = f"rd = (int16_t)short_from({form}, fpu, fs1)"
    yield _rounding(f"fcvt.{suffix}.s", "fd, fs1", 0x4400_0053, "FLOAT", from_single, "s", alt)
    to_single = f"fd = product(fpu, widen({form}, rs1), 1)"  # which raises the flag of a signalling NaN
    syntax, implied = "fd, fs1" if alt else "fd, fs1, rm", {"float_format": _SOURCES[suffix]}
    yield Row(f"fcvt.s.{suffix}", syntax, 0x4020_0053 | alt << 22, "FLOAT", to_single, implied=implied)


def _mixed() -> Iterator[Row]:
    effect = "rd = (int16_t)short_from({}, fpu, widen({}, rs1))"
    yield _rounding("fcvt.ah.h", "fd, fs1", 0x4420_0053, "FLOAT", effect.format("BFLOAT", "HALF"), "h", True)
    yield _rounding(
        "fcvt.h.ah", "fd, fs1", 0x4460_0053, "FLOAT", effect.format("HALF", "BFLOAT"), "ah", False
    )
    for suffix, form in _FORMATS.items():
        factors, alt = f"fpu, widen({form}, rs1), widen({form}, rs2)", suffix == "ah"
        syntax, effect = "fd, fs1, fs2", f"fd = product({factors})"
        yield _rounding(f"fmulex.s.{suffix}", syntax, 0x4C00_0053, "FLOAT", effect, suffix, alt)
        syntax, effect = "accumulator, fs1, fs2", f"fd = fused({factors}, fs3)"
        yield _rounding(f"fmacex.s.{suffix}", syntax, 0x5400_0053, "FLOAT", effect, suffix, alt)


def _vectors(suffix: str, other: str) -> Iterator[Row]:
    form, base = _FORMATS[suffix], 0x8000_0033 | (2 if suffix == "h" else 1) << 12

    def row(
        mnemonic: str, syntax: str, bits: int, effect: str, operation: str = "FLOAT", source: str = suffix
    ) -> Row:
        second = "rs2" if ".r." in mnemonic else "rs2 >> 16"  # .r repeats the low lane
        lanes = [
            effect.format(f=form, a="rs1", b="rs2", c="rs3"),
            effect.format(f=form, a="(rs1 >> 16)", b=f"({second})", c="(rs3 >> 16)"),
        ]
        implied = {"rounding": DYNAMIC, "float_format": _SOURCES[source] | _TWO_LANES}
        return Row(mnemonic, syntax, base | bits, operation, packed(lanes), implied=implied)

    for name, code in _VECTOR_CODES.items():
        operation = _CLASSES.get(name, "FLOAT")
        result = "float_accumulator" if name in ("mac", "mre") else "rd" if name in _COMPARISONS else "fd"
        for infix, repeats in ("", 0), (".r", 1):
            bits = code << 25 | repeats << 14
            yield row(f"vf{name}{infix}.{suffix}", f"{result}, fs1, fs2", bits, _LANE[name], operation)
    yield row(f"vfsqrt.{suffix}", "fd, fs1", 7 << 25, _LANE["sqrt"], _CLASSES["sqrt"])
    unary = 12 << 25
    yield row(f"vfclass.{suffix}", "rd, fs1", unary | 1 << 20 | 1 << 14, _LANE["class"], "FLOAT_MOVE")
    for name, unsigned, limits in ("x", 0, "INT16_MIN, INT16_MAX"), ("xu", 1, "0, UINT16_MAX"):
        to, back = (
            f"to_integer(fpu, widen({{f}}, {{a}}), {limits})",
            f"narrow({{f}}, fpu, ({'u' * unsigned}int16_t){{a}}, 0, 0)",
        )
        yield row(f"vfcvt.{name}.{suffix}", "rd, fs1", unary | 2 << 20 | unsigned << 14, to)
        yield row(f"vfcvt.{suffix}.{name}", "fd, rs1", unary | 3 << 20 | unsigned << 14, back)
    effect = f"short_from({{f}}, fpu, widen({_FORMATS[other]}, {{a}}))"
    yield row(
        f"vfcvt.{suffix}.{other}", "fd, fs1", unary | (6 if other == "h" else 5) << 20, effect, source=other
    )
    both = packed(f"short_from({form}, fpu, {each})" for each in ("fs1", "fs2"))
    yield Row(
        f"vfcpka.{suffix}.s", "fd, fs1, fs2", base | 24 << 25, "FLOAT", both, implied={"rounding": DYNAMIC}
    )


ZHINX = list(_scalars("h"))
XGAP9 = [*_scalars("ah"), *_mixed(), *_vectors("h", "ah"), *_vectors("ah", "h")]
