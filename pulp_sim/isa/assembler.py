"""Rewrites PULP's instructions, in assembly, as directives that any recent assembler takes.

A statement stays on its line. Operands that are not plain registers or numbers, such as labels and the
arguments of a macro, are left for that assembler to evaluate.
"""

import functools
import re
from collections.abc import Iterator

from pulp_sim.isa.aliases import plain_form
from pulp_sim.isa.operands import FIRST_FLOAT, OPERANDS, REGISTER_NAMES, ROUNDING_NAMES, Kind, Operand
from pulp_sim.isa.row import OPERAND_NAME, Row
from pulp_sim.isa.sets import SETS
from pulp_sim.isa.table import extension_rows
from pulp_sim.support.errors import BuildError, unknown

_REGISTERS = {name: n for n in range(FIRST_FLOAT) for name in (REGISTER_NAMES[n], f"x{n}")} | {"fp": 8}
_SYMBOL = ".Lpulp_sim_"
_MAY_BE_OURS = re.compile(r"\b(?:p|pv|lp|cv)\.[a-z]|\bvf[a-z]|\bfm(?:ul|ac)ex|\.ah\b|!", re.IGNORECASE)
_OUR_FAMILIES = re.compile(r"(?:p|pv|lp|cv)\.|vf|fm(?:ul|ac)ex|f.*\.ah\b")
_PIECES = re.compile(r'"(?:\\.|[^"\\])*"|#.*|;|[^"#;]+|"')
_STATEMENT = re.compile(r"((?:\s*[\w.$\\@]+:)*\s*)([a-z][\w.]*)(?:\s+(.*?))?\s*", re.IGNORECASE)
_ARCHITECTURE = re.compile(r"^[ \t]*\.attribute\s+(5|arch)\b.*", re.MULTILINE)  # it may name CORE-V
_STRINGS = re.compile(r'(\.section\s+\.debug_str),"",@progbits')  # clang refuses these flags of an old GCC
_LINE_MARK = re.compile(r'#\s*(\d+) "(.*)"')
_FILE, _LOCATION = (
    re.compile(r'\s*\.file\s+(\d+)\s+(?:"[^"]*"\s+)?"([^"]*)"'),
    re.compile(r"\s*\.loc\s+(\d+)\s+(\d+)"),
)


class _Mismatch(Exception):
    """Why a statement is not an instruction of the table."""


def rewritten(assembly: str, isa: str, source: str) -> str:
    """Raises BuildError, with the line, for a mnemonic or an operand that the instruction set lacks."""
    lines = _STRINGS.sub(r"\1", _ARCHITECTURE.sub("", assembly)).split("\n")
    macros = set(re.findall(r"^\s*\.macro\s+([\w.]+)", assembly, re.MULTILINE))
    rewriter = _Rewriter(isa, macros)
    has_own_lines = any(map(_FILE.match, lines))
    for number, (file, line) in enumerate(list(_origins(lines, source))):
        if _MAY_BE_OURS.search(lines[number]):
            # The assembler gives each instruction a line in the debug information, but no directive.
            location = f".loc 0 {line}; " * (file == source and not has_own_lines)
            try:
                lines[number] = rewriter.line(lines[number], location)
            except _Mismatch as mismatch:
                raise BuildError(f"{file}:{line}: error: {mismatch}") from None
    return "".join(f".set {_SYMBOL}{name}, {n}; " for name, n in _REGISTERS.items()) + "\n" + "\n".join(lines)


def _origins(lines: list[str], source: str) -> Iterator[tuple[str, int]]:
    """The file and line that each line came from: by the compiler's .loc, or the preprocessor's mark."""
    files: dict[str, str] = {}
    file, line, step = source, 1, 1
    for text in lines:
        yield file, line
        line += step
        if found := _FILE.match(text):
            files[found[1]] = found[2]
        elif found := _LINE_MARK.match(text):
            file, line, step = found[2], int(found[1]), 1
        elif found := _LOCATION.match(text):
            file, line, step = files.get(found[1], source), int(found[2]), 0


@functools.cache
def _forms(isa: str) -> dict[str, list[tuple[re.Pattern[str], Row]]]:
    """By mnemonic. A form with an index register comes before the one with an offset."""

    def pattern(row: Row) -> re.Pattern[str]:
        parts = [
            r"\s*".join(map(re.escape, part.replace(" ", ""))) for part in OPERAND_NAME.split(row.syntax)
        ]
        groups = [
            r"([\w\\]+)" if each.kind in (Kind.INTEGER_REGISTER, Kind.FLOAT_REGISTER) else "([^,]*?)"
            for each in row.operands
        ]
        return re.compile(
            "".join(rf"{part}\s*{group}\s*" for part, group in zip(parts, [*groups, ""], strict=True))
        )

    forms: dict[str, list[tuple[re.Pattern[str], Row]]] = {}
    for row in sorted(extension_rows(isa), key=lambda row: "index" not in row.syntax):
        forms.setdefault(row.mnemonic, []).append((pattern(row), row))
    return forms


class _Rewriter:
    def __init__(self, isa: str, macros: set[str]) -> None:
        self._isa, self._forms, self._macros = isa, _forms(isa), macros

    def line(self, line: str, location: str) -> str:
        return "".join(
            self._statement(piece, location) if piece[0] not in '"#;' else piece
            for piece in _PIECES.findall(line)
        )

    def _statement(self, text: str, location: str) -> str:
        if (
            not (found := _STATEMENT.fullmatch(text))
            or found[2] in self._macros
            or (found[3] or "").startswith("=")
        ):
            return text
        labels, written = found[1], found[2]
        mnemonic, operands = plain_form(written.lower(), found[3] or "", _REGISTERS)
        if mnemonic not in self._forms:
            if not _OUR_FAMILIES.match(mnemonic):
                return f"{labels}{mnemonic} {operands}"
            if others := [name for name in SETS if mnemonic in _forms(name)]:
                raise _Mismatch(f"{written} is not in {self._isa}; it needs --isa {' or '.join(others)}")
            raise _Mismatch(unknown("mnemonic", written, self._forms))
        for pattern, row in self._forms[mnemonic]:
            rounds = bool(row.operands) and row.operands[-1].kind is Kind.ROUNDING
            given = pattern.fullmatch(operands) or (pattern.fullmatch(f"{operands}, dyn") if rounds else None)
            if given and all(map(_may_fill, row.operands, given.groups())):
                return labels + location + "; ".join(_encoded(row, given.groups()))
        forms = " or ".join(f"`{row.syntax}`" for _, row in self._forms[mnemonic])
        raise _Mismatch(f"{written} takes {forms}, not `{found[3] or ''}`")


def _may_fill(operand: Operand, text: str) -> bool:
    if operand.kind in (Kind.INTEGER_REGISTER, Kind.FLOAT_REGISTER):
        return text in _REGISTERS or ("\\" in text and operand.roles != "rs3")
    return operand.kind is Kind.LOOP or text not in _REGISTERS


def _encoded(row: Row, texts: tuple[str, ...]) -> Iterator[str]:
    fields, target = [hex(row.match)], None
    for operand, text in zip(row.operands, texts, strict=True):
        if operand.kind is Kind.TARGET:
            target = operand, text
            continue
        value, values = _value(operand, text), operand.values
        if operand.layout == OPERANDS["lane_imm"].layout:  # PULP's assembler takes these with either sign
            values = range(-32, 64)
        complaint = f"is not from {values[0]} to {values[-1]}"
        if isinstance(value, int) and value not in values:
            raise _Mismatch(f"{row.mnemonic}: {text} {complaint}")
        if isinstance(value, str) and operand.kind is Kind.NUMBER:
            yield f".if {value} < {values[0]} || {value} > {values[-1]}"
            yield f'.error "{row.mnemonic}: an operand {complaint}"; .endif'
        fields += _placed(operand, str(value))
    word = " | ".join(fields)
    if target is None:
        yield f".insn 4, ({word})"
    elif row.operation == "BRANCH":  # the immediate lies where a branch has its second register
        yield from _branch(row, texts)
    else:
        yield from _loop(word, *target)


def _value(operand: Operand, text: str) -> int | str:
    """A number, or an expression for one."""
    if operand.kind is Kind.ROUNDING:
        if (mode := next((n for n, name in ROUNDING_NAMES.items() if name == text), None)) is None:
            raise _Mismatch(unknown("rounding mode", text, ROUNDING_NAMES.values()))
        return mode
    if text in _REGISTERS:
        return _REGISTERS[text]
    if re.fullmatch(r"-?(0x[0-9a-f]+|[1-9]\d*|0)?", text, re.IGNORECASE) and text != "-":
        return int(text or "0", 0)
    return f"({text})" if operand.kind is Kind.NUMBER else f"{_SYMBOL}{text}"


def _placed(operand: Operand, value: str) -> list[str]:
    return [
        f"((({value}) >> {low} & {(1 << length) - 1}) << {position})"
        for position, low, length in operand.pieces
    ]


def _branch(row: Row, texts: tuple[str, ...]) -> Iterator[str]:
    register, compared, label = texts
    start = f".insn b {row.match & 0x7F}, {row.match >> 12}, {register}"
    if isinstance(value := _value(row.operands[1], compared), int):
        yield f"{start}, x{value % 32}, {label}"
    else:  # only the assembler knows the value, and a register's name cannot be computed
        yield from (f".if ({value} & 31) == {n}; {start}, x{n}, {label}; .endif" for n in range(32))


def _loop(word: str, operand: Operand, label: str) -> Iterator[str]:
    offset = f"(({label}) - 987654321b)"
    yield f"987654321: .4byte {' | '.join([word, *_placed(operand, offset)])}"
    too_far = f"({offset} < 0) | ({offset} > {operand.values[-1]})"  # a true comparison is -1
    yield f'.pushsection .pulp_sim.checks, "", @nobits; .skip {too_far}; .popsection'
