"""Questions that only DWARF answers: which line, which variable, which type."""

import bisect
import functools
import io
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from elftools.dwarf.dwarf_expr import DWARFExprParser
from elftools.elf.elffile import ELFFile

from pulp_sim.elf.types import Die, Record, Signature, Type, TypeReader, attribute, name_of, origin, path_to
from pulp_sim.model.site import Frame
from pulp_sim.model.target import L2_BASE

Span = tuple[int, int]

_SCOPES = ("DW_TAG_lexical_block", "DW_TAG_inlined_subroutine")
_VARIABLES = ("DW_TAG_variable", "DW_TAG_formal_parameter")


class DebugInfo:
    def __init__(self, elf: bytes) -> None:
        self._dwarf = ELFFile(io.BytesIO(elf)).get_dwarf_info(
            relocate_dwarf_sections=False, follow_links=False
        )
        self._units = [Unit(self._dwarf, unit) for unit in self._dwarf.iter_CUs()]
        self._types = TypeReader()

    def _unit_at(self, pc: int) -> "Unit | None":
        return next((unit for unit in self._units if unit.covers(unit.top, pc)), None)

    def frames(self, pc: int, symbol: str) -> list[Frame]:
        """The line at `pc`, then the lines that it was inlined at."""
        if (unit := self._unit_at(pc)) is None:
            return [Frame(symbol)]
        file, line, approximate = unit.line_at(pc)
        frames = []
        for scope in reversed(unit.scopes_at(pc)):
            if scope.tag == "DW_TAG_inlined_subroutine":
                if name_of(scope).startswith("__clang_trap_msg"):  # no function, but the reason for a trap
                    approximate = False
                else:
                    frames.append(Frame(name_of(scope), file, line, inlined=True))
                file, line = unit.file(attribute(scope, "call_file", 0)), attribute(scope, "call_line")
            elif scope.tag == "DW_TAG_subprogram":
                symbol = name_of(scope) or symbol
        innermost, *callers = *frames, Frame(symbol, file, line)
        return [replace(innermost, approximate=approximate), *callers]

    def inlined_spans(self, function: str) -> list[Span]:
        return [
            span
            for unit in self._units
            for die in unit.cu.iter_DIEs()
            if die.tag == "DW_TAG_inlined_subroutine" and name_of(die) == function
            for span in unit.spans(die)
        ]

    def signature(self, pc: int) -> Signature | None:
        unit = self._unit_at(pc)
        scopes = unit.scopes_at(pc) if unit and not unit.is_assembly else []
        return self._types.signature(scopes[0]) if scopes else None

    def structs_pointed_to(self, pc: int) -> list[str]:
        """By the outermost variables of a function, in order. That shows what it casts a `void *` to."""
        unit = self._unit_at(pc)
        functions = unit.scopes_at(pc)[:1] if unit else []
        variables = (
            die for each in functions for die in origin(each).iter_children() if die.tag in _VARIABLES
        )
        targets = (getattr(self._types.type_of(die), "target", None) for die in variables)
        return [target.name for target in targets if isinstance(target, Record)]

    def records(self, near: int) -> Iterator[tuple[str, Die]]:
        """The names of structs and typedefs, those of the file that holds the address `near` first."""
        own = self._unit_at(near)
        for unit in sorted(self._units, key=lambda unit: unit is not own):
            for die in unit.top.iter_children():
                if die.tag in ("DW_TAG_structure_type", "DW_TAG_typedef"):
                    yield name_of(die), die

    def record(self, name: str, near: int) -> Record | None:
        found = (self._types.read(die) for known, die in self.records(near) if known == name)
        return next((kind for kind in found if isinstance(kind, Record) and kind.fields), None)

    def local_at(self, address: int, pc: int, sp: int, cfa: int) -> str | None:
        """The variable of the frame that runs at `pc` which holds `address`."""
        if (unit := self._unit_at(pc)) is None or not (scopes := unit.scopes_at(pc)):
            return None
        # s0 as a frame pointer holds the frame's address too.
        base = sp if unit.expression(scopes[0], "frame_base")[0] == "DW_OP_reg2" else cfa
        bases = {"DW_OP_fbreg": base, "DW_OP_breg2": sp, "DW_OP_breg8": cfa}
        for die in (child for scope in reversed(scopes) for child in scope.iter_children()):
            operation, arguments = unit.expression(die, "location")
            if die.tag in _VARIABLES and operation in bases and (kind := self._types.type_of(die)):
                offset = address - bases[operation] - arguments[0]
                if 0 <= offset < kind.size:
                    return path_to(name_of(die), kind, offset)
        return None

    @functools.cached_property
    def _statics(self) -> dict[str, Die]:
        variables = [
            die for unit in self._units for die in unit.top.iter_children() if die.tag == "DW_TAG_variable"
        ]
        return {name_of(die): die for die in reversed(variables)}

    def static_type(self, name: str) -> Type | None:
        return self._types.type_of(self._statics[name]) if name in self._statics else None


class Unit:
    """One source file's share of the DWARF. Each table is read when it is first needed."""

    def __init__(self, dwarf: Any, cu: Any) -> None:
        self._dwarf, self.cu = dwarf, cu
        self._spans: dict[int, list[Span]] = {}
        self._inner_spans: dict[int, list[tuple[int, int, Die]]] = {}  # by scope, in order

    @functools.cached_property
    def top(self) -> Die:
        return self.cu.get_top_DIE()

    @property
    def is_assembly(self) -> bool:
        return bool(attribute(self.top, "language") == 0x8001)

    def spans(self, die: Die) -> list[Span]:
        if die.offset not in self._spans:
            # Code that the linker dropped is left at address 0 or 1.
            self._spans[die.offset] = [span for span in self._read_spans(die) if span[0] >= L2_BASE]
        return self._spans[die.offset]

    def _read_spans(self, die: Die) -> Iterator[Span]:
        if "DW_AT_ranges" in die.attributes:
            base = attribute(self.top, "low_pc", 0)
            for entry in self._dwarf.range_lists().get_range_list_at_offset(
                attribute(die, "ranges"), self.cu
            ):
                if hasattr(entry, "base_address"):
                    base = entry.base_address
                else:
                    start = 0 if entry.is_absolute else base
                    yield start + entry.begin_offset, start + entry.end_offset
        elif "DW_AT_high_pc" in die.attributes:
            low, high = attribute(die, "low_pc"), die.attributes["DW_AT_high_pc"]
            yield low, high.value if "addr" in high.form else low + high.value

    def covers(self, die: Die, pc: int) -> bool:
        return any(low <= pc < high for low, high in self.spans(die))

    def scopes_at(self, pc: int) -> list[Die]:
        """The function at `pc`, then the blocks and inlined calls within it."""
        scopes = [self.top]
        while inner := self._scope_in(scopes[-1], pc):
            scopes.append(inner)
        return scopes[1:]

    def _scope_in(self, outer: Die, pc: int) -> Die | None:
        if (spans := self._inner_spans.get(outer.offset)) is None:
            found = [
                (*span, die)
                for die in self._inner_scopes(outer)
                for span in self.spans(die)
                if span[0] < span[1]
            ]
            spans = self._inner_spans[outer.offset] = sorted(
                found, key=lambda span: (span[0], -span[2].offset)
            )
        after = bisect.bisect_right(spans, pc, key=lambda span: span[0])
        return spans[after - 1][2] if after and pc < spans[after - 1][1] else None

    def _inner_scopes(self, scope: Die) -> Iterator[Die]:
        for die in scope.iter_children():
            if scope is self.top and die.tag == "DW_TAG_subprogram":
                yield die
            elif die.tag in _SCOPES:
                yield from [die] if self.spans(die) else self._inner_scopes(die)

    def expression(self, die: Die, name: str) -> tuple[str, list[int]]:
        """A location that is one operation, valid throughout the scope."""
        code = attribute(die, name)
        operations = DWARFExprParser(self.cu.structs).parse_expr(code) if isinstance(code, list) else []
        return (operations[0].op_name, operations[0].args) if len(operations) == 1 else ("", [])

    @functools.cached_property
    def _line_program(self) -> Any:
        return self._dwarf.line_program_for_CU(self.cu)

    @functools.cached_property
    def _rows(self) -> list[Any]:
        states = (entry.state for entry in self._line_program.get_entries() if entry.state)
        return sorted((state for state in states if not state.end_sequence), key=lambda state: state.address)

    def line_at(self, pc: int) -> tuple[str | None, int | None, bool]:
        """The file, the line, and whether they are a guess: line 0 marks code that belongs to several."""
        last = bisect.bisect_right(self._rows, pc, key=lambda row: row.address) - 1
        for position in range(last, -1, -1):
            if (row := self._rows[position]).line:
                return self.file(row.file), row.line, position < last
        return None, None, False

    def file(self, number: int) -> str:
        header = self._line_program.header
        home = attribute(self.top, "comp_dir", b"/")
        folders = [home] * (header.version < 5) + list(header.include_directory)
        entry = header.file_entry[number - (header.version < 5)]
        return os.fsdecode(os.path.normpath(os.path.join(home, folders[entry.dir_index], entry.name)))  # noqa: PTH118
