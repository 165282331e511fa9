"""Runs one function on the cluster, and collects what it gives back."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from pulp_sim.findings.result import Result
from pulp_sim.model.arguments import Buffer, Call, Settings
from pulp_sim.model.resident import Resident
from pulp_sim.model.site import Site
from pulp_sim.model.values import Shape
from pulp_sim.model.variation import BOUNDARY, ORDINARY, Variation
from pulp_sim.numerics.expected import is_poison
from pulp_sim.sim.call.convention import Convention
from pulp_sim.sim.call.layout import Layout
from pulp_sim.sim.call.marshal import Datum, Marshaller
from pulp_sim.sim.machine.chip import MASTER
from pulp_sim.sim.observers.conditions import Conditions
from pulp_sim.sim.run.emulator import Emulator
from pulp_sim.sim.run.run import Run


class Invocation:
    """A call with its arguments laid out, ready to be run any number of times."""

    def __init__(
        self,
        emulator: Emulator,
        call: Call,
        settings: Settings,
        residents: Sequence[Resident] = (),
        variation: Variation = ORDINARY,
    ) -> None:
        self.emulator, self._call, self._has_residents = emulator, call, bool(residents)
        program, cores = emulator.program, emulator.target.cores if call.team else 1
        entry = program.image.addresses[call.function]
        marshaller = Marshaller(program, entry, settings, residents)
        self._convention = Convention(
            call, program.signature(entry), marshaller, program.image.hard_float, cores
        )
        self._data, self.zero_fields = marshaller.data, marshaller.zero_fields
        self.layout = Layout(
            emulator.chip.lib, entry, self._convention, self._data, variation, is_team=call.team
        )
        self.check_fit(fresh=True)

    @property
    def shapes(self) -> dict[str, Shape]:
        return {datum.name: datum.buffer.shape for datum in self._data if datum.buffer}

    @property
    def is_team(self) -> bool:
        return self._call.team

    @property
    def tensors(self) -> list[str]:
        return [datum.name for datum in self._data if datum.is_tensor]

    @property
    def sizes(self) -> list[int]:
        """Of each buffer and struct."""
        return [datum.size for datum in self._data]

    def offsets(self) -> dict[str, int]:
        """How far past a boundary each tensor started in the last run."""
        return {datum.name: at % BOUNDARY for datum, at in self.placed() if datum.is_tensor}

    def placed(self) -> list[tuple[Datum, int]]:
        """Each buffer and struct, with its address in the last run."""
        return [(datum, self.layout.address_of(datum)) for datum in self._data]

    def structs(self) -> Iterator[tuple[int, int]]:
        """The address and the size of each."""
        return ((self.layout.address_of(datum), datum.size) for datum in self._data if not datum.buffer)

    def check_fit(self, *, fresh: bool, times: int = 1) -> None:
        stacks = self.emulator.target.stack_space
        for region, data in zip(self.emulator.machine.memory.regions, self.layout.sizes, strict=True):
            if (
                needed := (region.static_size if fresh else region.state.used) + times * data + stacks
            ) > region.capacity:
                raise region.too_small(f"the tensors ({data:,} bytes), stacks and statics need", needed)
            stacks = 0  # they are all in the first level

    def place(self, loader: Callable[..., None]) -> None:
        """By one of the functions of native/run/call.c."""
        emulator, labelled = self.emulator, self.emulator.machine.objects.arguments
        loader(emulator.chip.run, *self.layout.buffers(), len(labelled))
        labelled += self._data

    def load(self) -> None:
        emulator = self.emulator
        self.place(emulator.chip.lib.call_load)
        emulator.runtime.start_call(is_team=self._call.team)
        if self._has_residents and emulator.checkers:
            for datum, address in self.placed():
                if datum.buffer and datum.buffer.resident:
                    emulator.checkers.undefine(address, datum.buffer.resident.undefined)
        if emulator.tracer:
            emulator.tracer.place(
                [(d.name, at, d.buffer.shape, d.buffer.dtype) for d, at in self.placed() if d.buffer]
            )

    def __call__(self, conditions: Conditions, *, fresh: bool = True) -> tuple[Run, Result]:
        if not fresh:
            self.check_fit(fresh=False)
        run = Run(self.emulator, conditions, fresh=fresh)
        self.load()
        return run, self.finish(run)

    def finish(self, run: Run) -> Result:
        """Run the call, which has been loaded."""
        result, chip = run.go(self._call.function), self.emulator.chip
        self.collect(result)
        if result.finished:
            result.value = self._convention.result(self._result_register)
            result.changed_structs = chip.lib.call_has_changed_structs(chip.run, *self.layout.buffers())
        return result

    def collect(self, result: Result) -> None:
        for datum in self._data:
            if datum.buffer and (datum.is_output or self.emulator.keeps_scratch):
                self._collect(datum, datum.buffer, result)

    def _collect(self, datum: Datum, buffer: Buffer, result: Result) -> None:
        memory, checkers, address = (
            self.emulator.machine.memory,
            self.emulator.checkers,
            self.layout.address_of(datum),
        )
        content = np.ndarray(buffer.shape, buffer.dtype, memory.bytes, memory.offset(address)).copy()
        (result.outputs if datum.is_output else result.other_buffers)[datum.name] = content
        if not datum.is_output:
            return
        unwritten = checkers and checkers.unwritten(datum.name, buffer, address, datum.size)
        if buffer.resident:
            result.left_in[buffer.resident] = (
                content,
                checkers.undefined_in(address, datum.size) if checkers else False,
            )
        elif unwritten and result.finished:
            result.findings.append(unwritten)

    def has_unfinished_output(self, result: Result) -> bool:
        """Whether one is as it was before the call, or has a NaN, which is what unwritten memory holds."""
        for datum in (each for each in self._data if each.is_output):
            values = result[datum.name]
            if (
                np.isnan(values).any()
                or is_poison(values).any()
                or np.array_equal(values, np.asarray(datum.content))
            ):
                return True
        return False

    def writer_of(self, output: str, index: int) -> Site:
        """What stored an element of an output in the last run."""
        datum, checkers = next(d for d in self._data if d.name == output), self.emulator.checkers
        assert datum.buffer
        address = self.layout.address_of(datum) + index * datum.buffer.dtype.itemsize
        return checkers.last_writer(address) if checkers else Site()

    def _result_register(self, is_float: bool, position: int) -> int:
        lib = self.emulator.machine.lib
        number = lib.REG_A0 + lib.REG_F0 * is_float + position
        if checkers := self.emulator.checkers:
            lib.undefined_use_register(checkers.state, MASTER, number, 1)
        return int(self.emulator.machine.cores[MASTER].registers[number])
