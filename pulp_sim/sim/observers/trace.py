"""The instruction trace of one function."""

import functools
from collections.abc import Callable

from pulp_sim.build import host
from pulp_sim.model.target import CONTROLLER, L2_BASE
from pulp_sim.sim.machine import Machine
from pulp_sim.support.errors import Error, unknown


class Tracer:
    """Writes a line for each instruction that runs in one function."""

    def __init__(self, machine: Machine, function: str, write: Callable[[str], None]) -> None:
        from pulp_sim.isa.disassembler import Disassembler

        ffi, lib = host.ffi(), host.load("probes")
        self._machine, self._write = machine, write
        if not (spans := machine.program.spans_of(function)):
            raise Error(unknown("function", function, (f.name for f in machine.program.image.functions)))
        for start, end in spans:
            machine.mark(start, end, lib.TRAIT_TRACED)
        self._state = ffi.new("Tracer *")
        lib.tracer_open(self._state)
        machine.add_observer(ffi.addressof(self._state, "observer"))
        self.quantum: int = lib.TRACED_QUANTUM
        self._disassembler = Disassembler(machine.program.image.code, L2_BASE, machine.isa)
        self._line = functools.cache(self._describe)

    def flush(self, core: int, *, silently: bool) -> None:
        count, self._state.count = self._state.count, 0
        if count and not silently:
            who = "fc     " if core == CONTROLLER else f"core {core:<2}"
            self._write("".join(map(who.__add__, map(self._line, self._state.pcs[0:count]))))

    def _describe(self, pc: int) -> str:
        text = self._disassembler.text_at(pc)
        frames = self._machine.program.user_frames([pc]) or self._machine.program.frames(pc)
        return f" {pc:08x}  {text:<32} {frames[0]}\n"
