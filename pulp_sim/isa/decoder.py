"""Decodes machine code with the instruction table, all at once."""

import functools
import re

import numpy as np

from pulp_sim.isa.instruction import INSTRUCTION
from pulp_sim.isa.operands import Kind, Operand
from pulp_sim.isa.table import table_of
from pulp_sim.support.files import ENGINE_HEADER

_FLOAT_ROLES = {"rs1": 1, "rs2": 2, "rs3": 4, "rd": 8}  # as `enum Role`


def decode(code: bytes, isa: str) -> np.ndarray:
    """An INSTRUCTION for each halfword, since data may lie between the instructions."""
    halves = np.frombuffer(code.ljust(len(code) + 2 + len(code) % 2, b"\0"), "<u2").astype(np.int64)
    sizes = np.where(halves[:-1] & 3 == 3, 4, 2)
    words, position = np.unique(halves[:-1] | halves[1:] * (sizes == 4) << 16, return_inverse=True)
    decoded = _decode_words(words, isa)[position]
    decoded["size"] = sizes
    return decoded


def _decode_words(words: np.ndarray, isa: str) -> np.ndarray:
    table, (templates, users) = table_of(isa), _by_row(isa)
    rows = np.zeros(len(words), np.intp)
    for number, row in enumerate(table.rows[1:], 1):
        rows[words & row.mask == row.match] = number
    decoded, reserved = templates[rows], np.zeros(len(words), bool)
    for operand, is_user in users.items():
        chosen = np.flatnonzero(is_user[rows])
        values = operand.extract(words[chosen])
        for value in operand.reserved:
            reserved[chosen[values == value]] = True
        for role in operand.roles.split():
            decoded[role][chosen] = values + table.first_float * (operand.kind is Kind.FLOAT_REGISTER)
    decoded[reserved] = templates[0]
    return decoded


@functools.cache
def _by_row(isa: str) -> tuple[np.ndarray, dict[Operand, np.ndarray]]:
    """The fields that are the same for all instructions of a row, and which rows have each operand."""
    rows, header = table_of(isa).rows, ENGINE_HEADER.read_text()
    operations, flows = (re.findall(rf"^ +{prefix}_(\w+),", header, re.M) for prefix in ("OP", "FLOW"))
    templates = np.zeros(len(rows), INSTRUCTION)
    users: dict[Operand, np.ndarray] = {}
    for number, (row, template) in enumerate(zip(rows, templates, strict=True)):
        floats = [r for each in row.operands if each.kind is Kind.FLOAT_REGISTER for r in each.roles.split()]
        fields = {
            "row": number,
            "operation": operations.index(row.operation),
            "flow": flows.index(row.flow),
            "width": row.width,
            "sign_extends": row.sign_extends,
            "post_increment": row.post_increment,
            "floats": sum(_FLOAT_ROLES[role] for role in floats),
            **row.implied,
        }
        for name, value in fields.items():
            template[name] = value
        for operand in row.operands:
            users.setdefault(operand, np.zeros(len(rows), bool))[number] = True
    return templates, users
