"""Evidence for triage: whether a run met a NaN, an infinity, a negative zero or rounding."""

import numpy as np

from pulp_sim.build import host
from pulp_sim.findings.result import FloatEvidence, Result
from pulp_sim.sim.machine.chip import Chip
from pulp_sim.sim.machine.machine import Machine
from pulp_sim.sim.observers.conditions import Conditions
from pulp_sim.sim.observers.observer import Observer
from pulp_sim.sim.observers.observing import Observing

_INEXACT, _UNDERFLOW, _OVERFLOW, _DIVIDE_BY_ZERO, _INVALID = (1 << bit for bit in range(5))


class FloatProbe(Observer):
    def __init__(self, chip: Chip, observing: Observing) -> None:
        super().__init__(chip, observing)
        machine, self._state = chip.machine, chip.new("FloatProbe *")
        self._met = np.zeros(machine.state.code_size // 2, bool)
        self._state.met_special = host.ffi().cast("bool *", self._met.ctypes.data)
        machine.state.keep_float_flags = True
        machine.add_observer(self._state)

    @staticmethod
    def is_wanted(machine: Machine, observing: Observing) -> bool:
        return observing.floats

    def begin(self, conditions: Conditions) -> None:
        self._met[:] = False
        self._lib.float_probe_open(self._state)

    def conclude(self, result: Result, last_core: int) -> None:
        state, flags = self._state, self._machine.state.float_flags
        frames = self._machine.program.user_frames([pc for pc in (state.nan_at, state.infinity_at) if pc])
        result.float_evidence = FloatEvidence(
            bool(state.nan_at or flags & _INVALID),
            bool(state.infinity_at or flags & (_OVERFLOW | _DIVIDE_BY_ZERO)),
            bool(state.negative_zero_at),
            # Doubles are computed in software, which raises no flags: they may have been rounded.
            bool(state.soft_float_at or flags & (_INEXACT | _UNDERFLOW)),
            frames[0] if frames else None,
            frozenset(
                self._machine.program.function_at(self._machine.code_address + 2 * int(slot))
                for slot in np.flatnonzero(self._met)
            ),
        )
