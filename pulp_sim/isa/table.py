"""The instruction table of each instruction set."""

import functools
from typing import NamedTuple

from pulp_sim.isa import rv32
from pulp_sim.isa.operands import FIRST_FLOAT
from pulp_sim.isa.row import Row
from pulp_sim.isa.sets import SETS

UNKNOWN = Row("", "", 0, "ILLEGAL")


class Table(NamedTuple):
    """Where two rows match a word, the one with more fixed bits holds, and that is the later one."""

    rows: list[Row]  # the first is UNKNOWN
    first_float: int  # the number of float register 0


@functools.cache
def table_of(isa: str) -> Table:
    rows = [*rv32.BASE, *rv32.MULTIPLY, *rv32.FLOAT, *rv32.COMPRESSED, *rv32.ALIASES, *extension_rows(isa)]
    rows += rv32.SYSTEM * SETS[isa].is_pulp
    if SETS[isa].has_float_registers:
        rows += rv32.FLOAT_REGISTERS
    else:
        from pulp_sim.isa.small_floats import ZHINX

        rows += ZHINX
    ordered = sorted(rows, key=lambda row: row.mask.bit_count())
    return Table([UNKNOWN, *ordered], FIRST_FLOAT if SETS[isa].has_float_registers else 0)


def extension_rows(isa: str) -> list[Row]:
    """The instructions that no standard assembler knows."""
    if not SETS[isa].is_pulp:
        return []
    from pulp_sim.isa import simd, small_floats, xpulp

    gap9 = [*xpulp.XGAP9, *simd.XGAP9, *small_floats.XGAP9] if isa == "xgap9" else []
    return [*xpulp.XPULPV2, *simd.XPULPV2, *gap9]
