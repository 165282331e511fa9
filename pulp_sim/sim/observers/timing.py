"""Cycles: a model of the pipeline and of all that the cores share. docs/cycles.md gives its rules."""

import weakref
from collections.abc import Iterable

import numpy as np

from pulp_sim.build import host
from pulp_sim.model.cycles import DMA_TRACK, Cycles, Span, Spent
from pulp_sim.model.target import CONTROLLER, L2_BASE, Target
from pulp_sim.sim.machine.machine import Machine
from pulp_sim.support.errors import Error

TIMELINE_LIMIT = 200_000

# Where cycles go, by the counters that add up to each share.
_SHARES = {
    "instructions": ["INSTRUCTIONS"],
    "branch": ["BRANCH_STALLS"],
    "load": ["LOAD_STALLS", "JUMP_STALLS"],
    "multiply": ["MULTIPLY_STALLS"],
    "divide": ["DIVIDE_STALLS"],
    "fpu": ["FPU_STALLS"],
    "bank": ["BANK_STALLS"],
    "l2": ["L2_LOAD_STALLS", "L2_STORE_STALLS"],
    "fetch": ["FETCH_STALLS"],
}


class Timing:
    def __init__(self, machine: Machine, target: Target, *, by_cause: bool) -> None:
        ffi, self.lib = host.ffi(), host.load("timing")
        self._program, self._target = machine.program, target
        self.state = ffi.new("Timing *")
        for name in dir(self.state.chip):
            setattr(self.state.chip, name, getattr(target, name))
        self._causes, slots = list(_SHARES)[1:] * by_cause, machine.state.code_size // 2
        self._by_slot = np.zeros((1 + max(1, len(self._causes)), slots), np.uint64)
        self.state.executions, self.state.stalls = (
            ffi.cast("uint64_t *", row.ctypes.data) for row in self._by_slot[:2]
        )
        for row, cause in enumerate(self._causes):
            for name in _SHARES[cause]:
                self.state.stall_rows[getattr(self.lib, f"COUNT_{name}")] = row * slots
        self.close = weakref.finalize(self, self.lib.timing_close, self.state)
        if not self.lib.timing_open(self.state, machine.state.code_size):
            raise Error("there is not enough memory for the timing model")
        self.position = machine.add_observer(ffi.addressof(self.state, "observer"))
        self._cores = list(self.state.cores)
        self.quantum: int = self.lib.TIMED_QUANTUM
        self.reset(keep_caches=False)

    def reset(self, *, keep_caches: bool) -> None:
        self.lib.timing_reset(self.state, keep_caches)
        self._by_slot[:] = 0
        self._timeline: list[Span] = []
        self._since = dict.fromkeys(range(CONTROLLER + 1), ("idle", 0))
        self._dma_free_at = 0

    def next_core(self, awake: Iterable[int]) -> int:
        """The core that is furthest behind, once all that it has run so far is replayed."""
        return int(self.lib.timing_next(self.state, sum(1 << core for core in awake)))

    def now(self, core: int) -> int:
        return int(self._cores[core].time)

    def _turn(self, core: int, state: str) -> None:
        before, since = self._since[core]
        if before != "idle":
            self._record(Span(core, before, since, self.now(core)))
        self._since[core] = state, self.now(core)

    def _record(self, span: Span) -> None:
        if span.end > span.start and len(self._timeline) < TIMELINE_LIMIT:
            self._timeline.append(span)

    def sleep(self, core: int, reason: str) -> None:
        self._turn(core, reason)

    def wake(self, core: int, at: int) -> None:
        timed = self._cores[core]
        timed.counters[self.lib.COUNT_ASLEEP] += max(0, at - timed.time)
        timed.time = max(at, timed.time)
        self._turn(core, "run")

    def transfer(self, core: int, rows: int, row_size: int) -> int:
        """When a transfer that the core begins now is done. Transfers share the bus, but not latency."""
        start = max(self.now(core), self._dma_free_at)
        self._dma_free_at = start + rows * -(-row_size // self._target.dma_bytes_per_cycle)
        self._record(Span(DMA_TRACK, f"{rows * row_size} bytes", start, self._dma_free_at))
        return self._dma_free_at + self._target.dma_latency

    def _counters(self, core: int) -> np.ndarray:
        counters = np.array(list(self._cores[core].counters), np.int64)
        counters[self.lib.COUNT_CYCLES] = self.now(core)
        counters[self.lib.COUNT_ACTIVE] = self.now(core) - counters[self.lib.COUNT_ASLEEP]
        return counters

    def events(self, core: int) -> np.ndarray:
        """What a core has counted so far, indexed by the numbers of the PI_PERF_ events."""
        return self._counters(core)[: self.lib.COUNT_CYCLES + 1]

    def result(self, last: int) -> Cycles:
        """`last` is the core that ended the run."""
        self._turn(last, "idle")
        total, cluster = self.now(last), [self._counters(core) for core in range(self._target.cores)]
        sums = np.sum(cluster, axis=0)
        shares = {
            share: int(sum(sums[getattr(self.lib, f"COUNT_{name}")] for name in names))
            for share, names in _SHARES.items()
        }
        shares["waiting"] = total * len(cluster) - sum(shares.values())
        used = np.flatnonzero(self._by_slot[0])
        by_address = {
            L2_BASE + 2 * slot: Spent(
                executed + sum(stalls),
                executed,
                {c: n for c, n in zip(self._causes, stalls, strict=False) if n},
            )
            for slot, (executed, *stalls) in zip(
                used.tolist(), self._by_slot[:, used].T.tolist(), strict=True
            )
        }
        active = [int(counters[self.lib.COUNT_ACTIVE]) for counters in cluster]
        return Cycles(
            total,
            active,
            shares,
            self._timeline,
            self._program.profile_frames,
            by_address,
            self._program.text_at,
        )
