"""A table of where each line and condition of the user's sources is in a plain build.

DWARF has the lines too, but for every function of a file and in a form that is slow to read.
"""

import ast
import functools
import io
import itertools
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np

from pulp_sim.build import host
from pulp_sim.build.dependencies import content_of
from pulp_sim.elf.program import Program
from pulp_sim.findings.coverage import Condition, Operands, Reach, SourceLine, Test, Trail
from pulp_sim.findings.result import Result
from pulp_sim.model.target import L2_BASE

# The linker keeps no code alive for a section of debug information, and gives dropped code the address 0.
_ROWS, _FILES = ".debug_pulp_sim_lines", ".debug_pulp_sim_files"
_ROW = np.dtype([("address", "<u4"), ("file", "<u4"), ("line", "<u4"), ("condition", "<u4")])
_STATEMENT = 0  # conditions are numbered from 1

_STRING = r'"(?:[^"\\]|\\.)*"'
_FILE = re.compile(rf"\t\.file\t(\d+) ({_STRING})(?: ({_STRING}))?")
_PLACE = re.compile(r"\t\.loc\t(\d+) (\d+) ")
_HINT = re.compile(r"\tsltiu\tzero, \w+, (\d+)")
_ONLY_A_BRACE = re.compile(rb"[\s{};]*(//.*|/\*.*\*/\s*)?")


def _path(*literals: str | None) -> str:
    parts = (ast.literal_eval(f"b{literal}") for literal in literals if literal)
    return os.fsdecode(os.path.normpath(os.path.join(b"/", *parts)))  # noqa: PTH118 (links stay as named)


def with_line_table(assembly: str, users_files: Collection[str]) -> str:
    lib, own = host.load(), set(map(os.path.normpath, users_files))
    conditions = {lib.HINT_EQUALITY, lib.HINT_ORDER, lib.HINT_CONDITION}
    files = {
        found[1]: path for found in _FILE.finditer(assembly) if (path := _path(found[2], found[3])) in own
    }
    texts = {number: (content_of(path) or b"").splitlines() for number, path in files.items()}
    rows, counts = list[str](), Counter[tuple[str, int]]()

    def has_code(file: str, line: int) -> bool:
        return 0 < line <= len(texts.get(file, ())) and not _ONLY_A_BRACE.fullmatch(texts[file][line - 1])

    def label(file: str, line: int, condition: int) -> str:
        rows.append(f"\t.word .Lpulp_sim_row{len(rows)}, .Lpulp_sim_file{file}, {line}, {condition}")
        return f".Lpulp_sim_row{len(rows) - 1}:"

    def labelled() -> Iterator[str]:
        place = "", 0
        for text in assembly.split("\n"):
            if found := _PLACE.match(text):
                place = found[1], int(found[2])
                yield from [label(*place, _STATEMENT)] if has_code(*place) else []
            elif (found := _HINT.match(text)) and int(found[1]) in conditions and has_code(*place):
                counts[place] += 1
                yield label(*place, counts[place])
            elif text.endswith(",@function"):
                counts.clear()
            yield text

    code = list(labelled())
    names = [
        f".Lpulp_sim_file{number}: .byte {', '.join(map(str, os.fsencode(path)))}, 0"
        for number, path in files.items()
    ]
    return "\n".join([*code, f'\t.section {_ROWS},""', *rows, f'\t.section {_FILES},""', *names, ""])


class LineTable:
    def __init__(self, elf: bytes) -> None:
        from elftools.elf.elffile import ELFFile

        sections = map(ELFFile(io.BytesIO(elf)).get_section_by_name, (_ROWS, _FILES))
        content, names = (section.data() if section else b"" for section in sections)
        rows = np.frombuffer(content, _ROW)
        path_at = functools.cache(lambda start: os.fsdecode(names[start : names.index(0, start)]))
        lines: dict[SourceLine, int] = {}  # numbered in their order
        parts = []  # of the lines: the halfword at which each begins, and its line's number
        self._conditions: dict[int, Condition] = {}  # by address
        for address, file, number, condition in rows[rows["address"] >= L2_BASE].tolist():
            line = SourceLine(path_at(file), number)
            if condition == _STATEMENT:
                parts.append(((address - L2_BASE) // 2, lines.setdefault(line, len(lines))))
            else:
                self._conditions[address] = Condition(line, condition - 1)
        self._lines = list(lines)
        self._starts, self._owners = np.array(parts, int).reshape(-1, 2).T
        outcomes = itertools.product(self._conditions.values(), (True, False))
        self._reach = Reach(frozenset(lines), frozenset(outcomes))

    def _lines_in(self, ran: int) -> list[SourceLine]:
        size = max(ran.bit_length(), int(self._starts.max(initial=0))) // 8 + 1
        bits = np.unpackbits(np.frombuffer(ran.to_bytes(size, "little"), np.uint8), bitorder="little")
        has_run = np.zeros(len(self._lines), bool)
        has_run[self._owners[bits.view(bool)[self._starts]]] = True
        return list(itertools.compress(self._lines, has_run.tolist()))

    def trail_of(self, result: Result) -> Trail:
        operands, conditions = result.operands, dict[Condition, Operands]()
        for address in filter(operands.__contains__, self._conditions):
            seen, condition = operands[address], self._conditions[address]
            if other := conditions.get(condition):  # another copy of a function from a header
                seen = seen._replace(
                    was_true=seen.was_true or other.was_true, was_false=seen.was_false or other.was_false
                )
            conditions[condition] = seen
        divisions = frozenset(
            (each.left, each.right) for each in operands.values() if each.test is Test.DIVISION
        )
        return Trail(self._reach, self._lines_in(result.ran), conditions, divisions)


@functools.lru_cache(8)
def line_table_of(program: Program) -> LineTable:
    return LineTable(program.elf)
