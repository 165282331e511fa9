"""Evidence for triage: whether a run met a NaN, an infinity, a negative zero or rounding."""

import numpy as np

from pulp_sim.build import host
from pulp_sim.findings.result import FloatEvidence
from pulp_sim.model.target import L2_BASE
from pulp_sim.sim.machine.machine import Machine

_INEXACT, _UNDERFLOW, _OVERFLOW, _DIVIDE_BY_ZERO, _INVALID = (1 << bit for bit in range(5))


class FloatProbe:
    def __init__(self, machine: Machine) -> None:
        ffi, self._lib = host.ffi(), host.load("probes")
        self._machine, self._state = machine, ffi.new("FloatProbe *")
        self._met = np.zeros(machine.state.code_size // 2, bool)
        self._state.met_special = ffi.cast("bool *", self._met.ctypes.data)
        machine.state.keep_float_flags = True
        machine.add_observer(ffi.addressof(self._state, "observer"))

    def reset(self) -> None:
        self._met[:] = False
        self._lib.float_probe_open(self._state)

    def evidence(self) -> FloatEvidence:
        state, flags = self._state, self._machine.state.float_flags
        frames = self._machine.program.user_frames([pc for pc in (state.nan_at, state.infinity_at) if pc])
        return FloatEvidence(
            bool(state.nan_at or flags & _INVALID),
            bool(state.infinity_at or flags & (_OVERFLOW | _DIVIDE_BY_ZERO)),
            bool(state.negative_zero_at),
            # Doubles are computed in software, which raises no flags: they may have been rounded.
            bool(state.soft_float_at or flags & (_INEXACT | _UNDERFLOW)),
            frames[0] if frames else None,
            frozenset(
                self._machine.program.function_at(L2_BASE + 2 * int(slot))
                for slot in np.flatnonzero(self._met)
            ),
        )
