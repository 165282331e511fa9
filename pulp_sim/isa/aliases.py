"""Other ways to write PULP's instructions: those of its assembler, and CORE-V's, which clang emits."""

import re
from collections.abc import Collection

_RENAMED = {"p.sle": "p.slet", "p.sleu": "p.sletu", "pv.pack": "pv.pack.h"}
_RENAMED |= {
    f"p.{name}i": f"p.{name}" for name in ("clip", "clipu", "extract", "extractu", "insert", "bset", "bclr")
}
_RENAMED |= {f"p.{a}{b}ni": f"p.{a}{b}n" for a in ("add", "sub") for b in ("", "u", "r", "ur")}
_RENAMED |= {f"p.{name}": name for name in ("mul", "mulh", "mulhu", "mulhsu", "div", "divu", "rem", "remu")}
_ACCESS = re.compile(r"(?:p\.)?(l[bhw]u?|s[bhw])")
_POST_INCREMENT = re.compile(r"([^,]+),\s*\((\w+)\)\s*,\s*(.+)")
_SIGN_MOVES = re.compile(r"(v?f)(abs|neg|mv)(\.a?h)")
_SWAPPED = re.compile(r"f(gt|ge)\.ah")


def plain_form(mnemonic: str, operands: str, registers: Collection[str]) -> tuple[str, str]:
    """The mnemonic and the operands as the instruction table has them, or as a standard assembler does."""
    if mnemonic.startswith("cv."):
        mnemonic, operands = f"p.{mnemonic[3:]}", _POST_INCREMENT.sub(r"\1, \3(\2!)", operands)
    mnemonic, parts = _RENAMED.get(mnemonic, mnemonic), [part.strip() for part in operands.split(",")]
    if access := _ACCESS.fullmatch(mnemonic):
        is_extended = "!" in operands or parts[-1].partition("(")[0].strip() in registers
        return f"{'p.' * is_extended}{access[1]}", operands
    if move := _SIGN_MOVES.fullmatch(mnemonic):
        injection = {"abs": "sgnjx", "neg": "sgnjn", "mv": "sgnj"}[move[2]]
        return f"{move[1]}{injection}{move[3]}", ", ".join([*parts, parts[-1]])
    if swapped := _SWAPPED.fullmatch(mnemonic):
        return f"fl{swapped[1][1]}.ah", ", ".join([parts[0], *parts[:0:-1]])
    return mnemonic, operands
