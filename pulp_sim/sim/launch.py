"""The two ways to start a run: an app's main on the controller, or one function on the cluster."""

from collections.abc import Sequence

import numpy as np

from pulp_sim.elf.image import SdkLayout
from pulp_sim.findings.facts import Exit
from pulp_sim.findings.finding import Finding
from pulp_sim.findings.result import Result
from pulp_sim.model.arguments import Call, Settings
from pulp_sim.model.hardware import Use
from pulp_sim.model.resident import Resident
from pulp_sim.model.site import Site
from pulp_sim.model.target import CONTROLLER, MAIN_SYMBOL, SDK_CONTROLLER_STACK, round_up
from pulp_sim.model.values import Shape
from pulp_sim.sim.convention import Convention
from pulp_sim.sim.emulator import Emulator
from pulp_sim.sim.hardware.cores import MASTER, NO_PARENT
from pulp_sim.sim.marshal import Datum, Marshaller
from pulp_sim.sim.memory import Block
from pulp_sim.sim.scheduler import Conditions, Run
from pulp_sim.support.errors import Error

CONTROLLER_STACK = 64 << 10


def _start_main(emulator: Emulator, run: Run) -> None:
    if (entry := emulator.program.image.addresses.get(MAIN_SYMBOL)) is None:
        raise Error("the program has no main()")
    stack = Block("the controller's stack", Use.STACK, CONTROLLER_STACK)
    emulator.memory.allocate(emulator.memory.l2, stack, counts=False)  # the SDK's is far smaller
    run.chip.cores.set_stack(CONTROLLER, stack, advised=SDK_CONTROLLER_STACK)
    emulator.machine.start(1 << CONTROLLER, NO_PARENT, entry, 0, 0)
    run.chip.cores.wake([CONTROLLER], None)


def _boot(emulator: Emulator, run: Run, sdk: SdkLayout) -> None:
    assert run.bus and run.allocator and emulator.allocator
    emulator.machine.memory.strayed = run.allocator.has_booted = True
    if checkers := emulator.checkers:
        checkers.follow_walks()
        checkers.set_racing((1 << emulator.target.cores) - 1)
        for region in () if emulator.allocator.breakpoints else emulator.machine.memory.regions:
            checkers.open_up(region.base, region.base + region.capacity)  # its heap cannot be watched
    run.bus.boot(CONTROLLER, sdk.entry, None)
    if span := sdk.controller_stack:
        stack = Block("the controller's stack", Use.STACK, span[1] - span[0], address=span[0])
        run.chip.cores.set_stack(CONTROLLER, stack)


def run_main(emulator: Emulator, conditions: Conditions) -> tuple[Run, Result]:
    run = Run(emulator, conditions)
    if sdk := emulator.program.image.sdk:
        _boot(emulator, run, sdk)
    else:
        _start_main(emulator, run)
    result = run.go()
    result.value = run.exit_status
    if run.exit_status:
        site = emulator.reporter.site(run.last_core)
        result.findings.append(Finding(Exit(run.exit_status), site))
    return run, result


class Invocation:
    """A call with its arguments laid out, ready to be run any number of times."""

    def __init__(
        self, emulator: Emulator, call: Call, settings: Settings, residents: Sequence[Resident] = ()
    ) -> None:
        self.emulator, self._call, self._lib = emulator, call, emulator.machine.lib
        self._entry = emulator.program.image.addresses[call.function]
        program, target = emulator.program, emulator.target
        self._cores = target.cores if call.team else 1
        marshaller = Marshaller(program, self._entry, settings, residents)
        self._convention = Convention(
            call, program.signature(self._entry), marshaller, program.image.hard_float, self._cores
        )
        self._data, self.zero_fields = marshaller.data, marshaller.zero_fields
        self.blocks: list[Block] = []  # of the arguments, in the last run
        self._stacks = [target.master_stack] + [target.worker_stack] * (target.cores - 1)
        self._check_fit()

    @property
    def shapes(self) -> dict[str, Shape]:
        return {datum.name: datum.buffer.shape for datum in self._data if datum.buffer}

    def _in_l2(self, datum: Datum) -> bool:
        return datum.buffer is not None and datum.buffer.memory == "l2"

    def _check_fit(self, *, fresh: bool = True) -> None:
        for region, in_l2 in zip(self.emulator.machine.memory.regions, (False, True), strict=True):
            data = sum(round_up(datum.size, 4) for datum in self._data if self._in_l2(datum) == in_l2)
            stacks = 0 if in_l2 else sum(round_up(size, 16) for size in self._stacks)
            if (needed := (region.static_size if fresh else region.used) + data + stacks) > region.capacity:
                raise region.too_small(f"the tensors ({data:,} bytes), stacks and statics need", needed)

    def _load(self) -> list[Block]:
        emulator, blocks = self.emulator, []
        for datum in self._data:
            if buffer := datum.buffer:
                use = Use.OUTPUT if datum.is_output else Use.TENSOR if datum.writable else Use.INPUT
                block = Block(datum.name, use, datum.size, buffer.shape, buffer.dtype.itemsize)
            else:
                block = Block(datum.name, Use.STRUCT, datum.size)
            emulator.memory.allocate(
                emulator.machine.memory.regions[self._in_l2(datum)], block, defined=datum.content is not None
            )
            if buffer and buffer.resident and emulator.checkers:
                emulator.checkers.undefine(block, buffer.resident.undefined)
            datum.address = block.address
            blocks.append(block)
        for datum in self._data:
            emulator.machine.memory.write(datum.address, datum.to_bytes())
        if emulator.tracer:
            emulator.tracer.place(
                [(d.name, d.address, d.buffer.shape, d.buffer.dtype) for d in self._data if d.buffer]
            )
        return blocks

    def _start(self, core: int) -> None:
        machine, first = self.emulator.machine, self._lib.REG_A0
        integers, floats, on_stack = self._convention.placed(core)
        reserved = round_up(len(on_stack), 16)
        machine.start(1 << core, NO_PARENT, self._entry, 0, reserved)
        self.emulator.memory.write(core, machine.stacks[core].end - reserved, on_stack)
        for start, values in (first, integers), (first + self._lib.REG_F0, floats):
            if values:
                machine.cores[core].registers[start : start + len(values)] = values

    def _start_workers(self, run: Run, sdk: SdkLayout) -> None:
        """From its entry, the SDK's runtime takes each core but the master to wait for a fork."""
        everyone = (1 << self.emulator.target.cores) - 1
        self.emulator.machine.start(everyone - 1, NO_PARENT, sdk.entry, 0, 0)
        run.chip.cores.wake(range(1, self.emulator.target.cores), None)
        run.chip.cores.meet(everyone)
        if self.emulator.checkers:
            self.emulator.checkers.set_racing(everyone)

    def __call__(self, conditions: Conditions, *, fresh: bool = True) -> tuple[Run, Result]:
        emulator = self.emulator
        if not fresh:
            self._check_fit(fresh=False)
        run = Run(emulator, conditions, fresh=fresh)
        self.blocks = blocks = self._load()
        run.team.make_stacks(self._stacks)
        for core in range(self._cores):
            self._start(core)
        if emulator.checkers:
            emulator.checkers.state.in_kernel = True
        if self._call.team:
            run.ends_at_join = True
            run.team.begin(None)
        else:
            run.chip.cores.wake([MASTER], None)
            if sdk := emulator.program.image.sdk:
                self._start_workers(run, sdk)
        result = run.go()
        if run.exit_status is not None:
            ending = Exit(run.exit_status, self._call.function)
            result.findings.append(Finding(ending, emulator.reporter.site(run.last_core)))
            result.finished = False
        for datum, block in zip(self._data, blocks, strict=True):
            if datum.buffer and (datum.is_output or emulator.keeps_scratch):
                content = bytearray(emulator.machine.memory.read(block.address, block.size))
                kept = result.outputs if datum.is_output else result.other_buffers
                kept[datum.name] = np.frombuffer(content, datum.buffer.dtype).reshape(block.shape)
                if emulator.checkers and datum.is_output:
                    is_due = result.finished and not datum.buffer.resident
                    result.findings += emulator.checkers.check_output(block, must_be_written=is_due)
                if datum.buffer.resident and datum.is_output:
                    undefined = emulator.checkers.undefined_in(block) if emulator.checkers else False
                    result.left_in[datum.buffer.resident] = kept[datum.name], undefined
        if result.finished:
            result.value = self._convention.result(self._result_register)
        return run, result

    def writer_of(self, output: str, index: int) -> Site:
        """What stored an element of an output in the last run."""
        datum, checkers = next(d for d in self._data if d.name == output), self.emulator.checkers
        assert datum.buffer
        return (
            checkers.last_writer(datum.address + index * datum.buffer.dtype.itemsize) if checkers else Site()
        )

    def _result_register(self, is_float: bool, position: int) -> int:
        number = self._lib.REG_A0 + self._lib.REG_F0 * is_float + position
        if checkers := self.emulator.checkers:
            checkers.lib.undefined_use_register(checkers.state, MASTER, number, 1)
        return int(self.emulator.machine.cores[MASTER].registers[number])
