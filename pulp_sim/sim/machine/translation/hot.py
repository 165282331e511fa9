"""Chooses the instructions to translate, by how often the interpreter has run each."""

from collections.abc import Sequence

import numpy as np

from pulp_sim.build import host
from pulp_sim.isa.table import Table
from pulp_sim.model.target import L2_BASE
from pulp_sim.sim.machine.translation.regions import Instruction, Region

# Of the instructions that the interpreter has run. Observed code compiles more slowly and gains less.
_COVERAGE, _COVERAGE_IF_OBSERVED = 0.999, 0.98
_MOST_AT_ONCE = 3000
_FEW = 1500
_LEAST_HEAT = 16
_HOTTEST = 1 / _FEW  # the least share of all heat that the average instruction of a hot region has
_WORTH_A_ROUND = 0.1  # the least share of the interpreter's work that new code has to take over
_LEFT_TO_THE_INTERPRETER = "ILLEGAL", "ECALL", "SYSTEM", "FLOAT_CSR"


def _rows(decoded: np.ndarray, table: Table, *operations: str) -> np.ndarray:
    return np.take([row.operation in operations for row in table.rows], decoded["row"])


def _translatable(decoded: np.ndarray, table: Table) -> np.ndarray:
    sets_loop = _rows(decoded, table, "LOOP_START", "LOOP_END", "LOOP_COUNT", "LOOP_SETUP")
    # Of those, only one that also ends a loop is too hard.
    sets_loop[sets_loop] = np.isin(np.flatnonzero(sets_loop), list(_loop_starts(decoded, table)))
    stops = decoded["traits"] & host.load().TRAIT_BREAKPOINT != 0
    return np.asarray(~(_rows(decoded, table, *_LEFT_TO_THE_INTERPRETER) | sets_loop | stops))


def _loop_starts(decoded: np.ndarray, table: Table) -> dict[int, list[int]]:
    """For the position of each hardware loop's end, those of its start. lp.endi takes the nearest."""
    starts: dict[int, list[int]] = {}
    targets, loops = np.arange(len(decoded)) + decoded["imm"] // 2, decoded["loop"]
    for position in np.flatnonzero(_rows(decoded, table, "LOOP_SETUP")).tolist():
        starts.setdefault(int(targets[position]), []).append(position + 2)
    setters = np.flatnonzero(_rows(decoded, table, "LOOP_START"))
    for position in np.flatnonzero(_rows(decoded, table, "LOOP_END")).tolist():
        same = setters[loops[setters] == loops[position]]
        nearest = targets[same[np.argsort(abs(same - position))[:1]]]
        starts.setdefault(int(targets[position]), []).extend(nearest.tolist())
    return starts


def newly_hot(decoded: np.ndarray, table: Table, translated: frozenset[int], is_observed: bool) -> set[int]:
    """Positions in `decoded`."""
    heat = decoded["heat"] * _translatable(decoded, table).astype(np.int64)
    heat[list(translated)] = 0
    if heat.sum() <= _WORTH_A_ROUND * decoded["heat"].sum(dtype=np.int64):
        return set()
    hottest = np.argsort(-heat, kind="stable")[:_MOST_AT_ONCE]
    covered = heat.sum() * (_COVERAGE_IF_OBSERVED if is_observed else _COVERAGE)
    last = min(np.searchsorted(heat[hottest].cumsum(), covered), len(hottest) - 1)
    return set(hottest[heat[hottest] >= max(heat[hottest[last]], _LEAST_HEAT)].tolist())


def worth_care(decoded: np.ndarray, regions: Sequence[Region], new: set[int]) -> list[Region]:
    """Those that repay the compiler's best work, of some regions that are new or were translated in haste."""
    heat = decoded["heat"].astype(np.int64)
    least_in_all, least_of_one = _WORTH_A_ROUND * heat.sum(), _HOTTEST * heat.sum()

    def is_hot(region: Region) -> bool:
        return bool(heat[region.slots].mean() >= least_of_one)

    fresh = [each for each in regions if not new.isdisjoint(each.slots)]
    if len(new) > _FEW:
        fresh = [each for each in fresh if is_hot(each)]
    old = [each for each in regions if new.isdisjoint(each.slots) and is_hot(each)]
    return fresh + old * bool(sum(heat[each.slots].sum() for each in old) > least_in_all)


def everything(decoded: np.ndarray, table: Table) -> set[int]:
    sizes, starts = decoded["size"].tolist(), [0]
    while (following := starts[-1] + sizes[starts[-1]] // 2) < len(sizes):
        starts.append(following)
    return set(starts) & set(np.flatnonzero(_translatable(decoded, table)).tolist())


def instructions_at(decoded: np.ndarray, table: Table, positions: frozenset[int]) -> dict[int, Instruction]:
    """By address."""
    ordered, starts = sorted(positions), _loop_starts(decoded, table)
    fields = decoded[ordered][list(Instruction._fields[1:-1])].tolist()
    found = {}
    for position, (row, *rest) in zip(ordered, fields, strict=True):
        loop_starts = tuple({L2_BASE + 2 * at for at in starts[position]}) if position in starts else None
        found[L2_BASE + 2 * position] = Instruction._make(
            [L2_BASE + 2 * position, table.rows[row], *rest, loop_starts]
        )
    return found
