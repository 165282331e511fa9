"""Chooses the instructions to translate, by how often the interpreter has run each."""

import numpy as np

from pulp_sim.isa.table import Table
from pulp_sim.model.target import L2_BASE
from pulp_sim.sim.translation.regions import Instruction

_COVERAGE = 0.999  # of the instructions that the interpreter has run
_MOST_AT_ONCE = 3000
_LEAST_HEAT = 16
_WORTH_A_ROUND = 0.1  # the least share of the interpreter's work that new code has to take over
_LEFT_TO_THE_INTERPRETER = "ILLEGAL", "ECALL", "FLOAT_CSR"


def _translatable(decoded: np.ndarray, table: Table) -> np.ndarray:
    return np.take([row.operation not in _LEFT_TO_THE_INTERPRETER for row in table.rows], decoded["row"])


def newly_hot(decoded: np.ndarray, table: Table, translated: frozenset[int]) -> set[int]:
    """Positions in `decoded`."""
    heat = decoded["heat"] * _translatable(decoded, table).astype(np.int64)
    heat[list(translated)] = 0
    if heat.sum() <= _WORTH_A_ROUND * decoded["heat"].sum(dtype=np.int64):
        return set()
    hottest = np.argsort(-heat, kind="stable")[:_MOST_AT_ONCE]
    last = min(np.searchsorted(heat[hottest].cumsum(), _COVERAGE * heat.sum()), len(hottest) - 1)
    return set(hottest[heat[hottest] >= max(heat[hottest[last]], _LEAST_HEAT)].tolist())


def everything(decoded: np.ndarray, table: Table) -> set[int]:
    sizes, starts = decoded["size"].tolist(), [0]
    while (following := starts[-1] + sizes[starts[-1]] // 2) < len(sizes):
        starts.append(following)
    return set(starts) & set(np.flatnonzero(_translatable(decoded, table)).tolist())


def instructions_at(decoded: np.ndarray, table: Table, positions: frozenset[int]) -> dict[int, Instruction]:
    """By address."""
    ordered = sorted(positions)
    addresses = [L2_BASE + 2 * position for position in ordered]
    fields = decoded[ordered][list(Instruction._fields[1:])].tolist()
    return {
        pc: Instruction(pc, table.rows[row], *rest)
        for pc, (row, *rest) in zip(addresses, fields, strict=True)
    }
