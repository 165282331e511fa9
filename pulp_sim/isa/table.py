"""The instruction table of each instruction set."""

import functools
from typing import NamedTuple

from pulp_sim.isa import rv32
from pulp_sim.isa.operands import FIRST_FLOAT
from pulp_sim.isa.row import Row

UNKNOWN = Row("", "", 0, "ILLEGAL")


class Table(NamedTuple):
    """Where two rows match a word, the one with more fixed bits holds, and that is the later one."""

    rows: list[Row]  # the first is UNKNOWN
    first_float: int  # the number of float register 0


@functools.cache
def table_of(isa: str) -> Table:
    rows = {"rv32imfc": [*rv32.FLOAT, *rv32.FLOAT_REGISTERS]}[isa]
    rows += [*rv32.BASE, *rv32.MULTIPLY, *rv32.COMPRESSED, *rv32.ALIASES]
    return Table([UNKNOWN, *sorted(rows, key=lambda row: row.mask.bit_count())], FIRST_FLOAT)
