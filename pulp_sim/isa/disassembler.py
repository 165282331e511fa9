"""Instructions as text."""

import re

from pulp_sim.isa.decoder import decode
from pulp_sim.isa.operands import CSR_NAMES, DYNAMIC, OPERANDS, REGISTER_NAMES, ROUNDING_NAMES, Kind, Operand
from pulp_sim.isa.row import OPERAND_NAME
from pulp_sim.isa.table import Table, table_of


class Disassembler:
    def __init__(self, code: bytes, address: int, isa: str) -> None:
        self._code, self._address, self._table = code, address, table_of(isa)
        self._decoded = decode(code, isa)

    def text_at(self, pc: int) -> str:
        start, table = pc - self._address, self._table
        number, size = self._decoded[["row", "size"]][start // 2].item()
        word, row = int.from_bytes(self._code[start : start + size], "little"), table.rows[number]
        if not row.mnemonic:
            return f".{size}byte {word:#0{2 + 2 * size}x}"
        operands = OPERAND_NAME.sub(lambda name: _spell(OPERANDS[name[0]], word, pc, table), row.syntax)
        return re.sub(r"[, ]+$", "", f"{row.mnemonic} {operands}")


def _spell(operand: Operand, word: int, pc: int, table: Table) -> str:
    value: int = operand.extract(word)
    match operand.kind:
        case Kind.INTEGER_REGISTER:
            return REGISTER_NAMES[value]
        case Kind.FLOAT_REGISTER:
            return REGISTER_NAMES[table.first_float + value]
        case Kind.NUMBER:
            return str(value)
        case Kind.UPPER:
            return hex(value >> 12 & 0xF_FFFF)
        case Kind.TARGET:
            return hex(pc + value & 0xFFFF_FFFF)
        case Kind.LOOP:
            return f"x{value}"
        case Kind.CSR:
            return CSR_NAMES.get(value, hex(value))
        case Kind.ROUNDING if value != DYNAMIC:
            return ROUNDING_NAMES[value]
    return ""
