"""The two ways to start a run: an app's main on the controller, or one function on the cluster."""

import struct
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pulp_sim.elf.types import Record, Scalar, Signature, Type
from pulp_sim.model.arguments import Call, Settings
from pulp_sim.model.finding import Finding, Kind, Site
from pulp_sim.model.result import Result
from pulp_sim.model.target import CONTROLLER, MAIN_SYMBOL, round_up
from pulp_sim.sim.emulator import Emulator
from pulp_sim.sim.marshal import Datum, Marshaller, blank, guessed_type
from pulp_sim.sim.memory import Block, Use
from pulp_sim.sim.pmsis.team import MASTER
from pulp_sim.sim.scheduler import Conditions, Run
from pulp_sim.support.errors import Error
from pulp_sim.support.text import plural

CONTROLLER_STACK = 64 << 10
_ARGUMENT_REGISTERS = 8


def run_main(emulator: Emulator, conditions: Conditions) -> tuple[Run, Result]:
    if (entry := emulator.program.image.addresses.get(MAIN_SYMBOL)) is None:
        raise Error("the program has no main()")
    run, l2 = Run(emulator, conditions), emulator.memory.l2
    stack = emulator.machine.stacks[CONTROLLER] = Block("the controller's stack", Use.STACK, CONTROLLER_STACK)
    l2.used -= CONTROLLER_STACK  # the SDK's is far smaller, so ours takes nothing from the app
    emulator.memory.allocate(l2, stack)
    run.team.start(CONTROLLER, None, entry, 0)
    run.team.wake([CONTROLLER], None)
    result = run.go()
    result.value = run.exit_status
    if run.exit_status:
        site = emulator.reporter.site(run.last_core)
        result.findings.append(Finding(Kind.APP_FAILED, f"the app exits with status {run.exit_status}", site))
    return run, result


class Invocation:
    """A call with its arguments laid out, ready to be run any number of times."""

    def __init__(self, emulator: Emulator, call: Call, settings: Settings) -> None:
        self._emulator, self._call, self._lib = emulator, call, emulator.machine.lib
        self._entry = emulator.program.image.addresses[call.function]
        signature = emulator.program.signature(self._entry) or Signature([], Scalar("int", 4, "i"), True)
        self._result_type = signature.result
        if isinstance(signature.result, Record):
            raise Error(f"{call.function} returns a struct, which is not supported; pass a pointer to one")
        marshaller = Marshaller(emulator.program, self._entry, settings)
        # The argument registers in the order of the calling convention, then the stack; and the float ones.
        self._words, self._floats = blank(8 * len(call.args) + 8), blank(4 * _ARGUMENT_REGISTERS)
        self._lay_out(marshaller, self._parameters(signature))
        self._data = marshaller.data
        target = emulator.target
        self._stacks = [target.master_stack] + [target.worker_stack] * (target.cores - 1)
        self._check_fit()

    def _parameters(self, signature: Signature) -> list[tuple[str, Type]]:
        declared, given = signature.parameters, self._call.args
        if len(given) < len(declared) or (len(given) > len(declared) and not signature.variadic):
            names = ", ".join(name for name, _ in declared)
            raise Error(
                f"{self._call.function}({names}) takes {plural(len(declared), 'argument')}, not {len(given)}"
            )
        return declared + [(f"arg{n}", guessed_type(given[n])) for n in range(len(declared), len(given))]

    def _lay_out(self, marshaller: Marshaller, parameters: Sequence[tuple[str, Type]]) -> None:
        self._word_count = self._float_count = 0
        for (name, kind), value in zip(parameters, self._call.args, strict=True):
            is_float = isinstance(kind, Scalar) and kind.kind == "f" and kind.size <= 4
            if (
                is_float
                and self._emulator.program.image.hard_float
                and self._float_count < _ARGUMENT_REGISTERS
            ):
                struct.pack_into("<i", self._floats.content, 4 * self._float_count, -1)  # type: ignore[arg-type]
                marshaller.put(self._floats, 4 * self._float_count, kind, value, name)
                self._float_count += 1
                continue
            if kind.size == 8 and self._word_count >= _ARGUMENT_REGISTERS:
                self._word_count = round_up(self._word_count, 2)
            if isinstance(kind, Record):
                if kind.size <= 8:
                    raise Error(
                        f"{name} is a small struct passed by value, which is not supported; pass a pointer"
                    )
                self._words.pointers.append((4 * self._word_count, marshaller.place(kind, value, name)))
            elif isinstance(kind, Scalar) and kind.kind in "iu" and kind.size < 4:
                marshaller.put(blank(4), 0, kind, value, name)  # for its range check
                marshaller.put(self._words, 4 * self._word_count, replace(kind, size=4), value, name)
            else:
                marshaller.put(self._words, 4 * self._word_count, kind, value, name)
            self._word_count += 2 if kind.size == 8 else 1

    def _in_l2(self, datum: Datum) -> bool:
        return datum.buffer is not None and datum.buffer.memory == "l2"

    def _check_fit(self) -> None:
        for region, in_l2 in zip(self._emulator.machine.memory.regions, (False, True), strict=True):
            data = sum(round_up(datum.size, 4) for datum in self._data if self._in_l2(datum) == in_l2)
            stacks = 0 if in_l2 else sum(round_up(size, 16) for size in self._stacks)
            if (needed := region.static_size + data + stacks) > region.capacity:
                raise region.too_small(f"the tensors ({data:,} bytes), stacks and statics need", needed)

    def _load(self) -> list[Block]:
        emulator, blocks = self._emulator, []
        for datum in self._data:
            if buffer := datum.buffer:
                use = Use.TENSOR if datum.writable else Use.INPUT
                block = Block(datum.name, use, datum.size, buffer.shape, buffer.dtype.itemsize)
            else:
                block = Block(datum.name, Use.STRUCT, datum.size)
            emulator.memory.allocate(
                emulator.machine.memory.regions[self._in_l2(datum)], block, defined=datum.content is not None
            )
            datum.address = block.address
            blocks.append(block)
        for datum in self._data:
            emulator.machine.memory.write(datum.address, datum.to_bytes())
        return blocks

    def _start(self, run: Run, core: int) -> None:
        emulator, lib = self._emulator, self._lib
        words = self._words.to_bytes()[: 4 * self._word_count]
        in_registers = np.frombuffer(words[: 4 * _ARGUMENT_REGISTERS], "<u4").tolist()
        on_stack = words[4 * _ARGUMENT_REGISTERS :]
        reserved = round_up(len(on_stack), 16)
        run.team.start(core, None, self._entry, in_registers[0] if in_registers else 0, reserved)
        emulator.memory.write(core, emulator.machine.stacks[core].end - reserved, on_stack)
        for number, value in enumerate(in_registers[1:], lib.REG_A0 + 1):
            emulator.machine.set(core, number, value)
        floats = np.frombuffer(self._floats.to_bytes(), "<u4", self._float_count).tolist()
        for number, value in enumerate(floats, lib.REG_F0 + lib.REG_A0):
            emulator.machine.set(core, number, value)

    def __call__(self, conditions: Conditions) -> tuple[Run, Result]:
        emulator = self._emulator
        run = Run(emulator, conditions)
        blocks = self._load()
        run.team.make_stacks(self._stacks)
        for core in range(emulator.target.cores if self._call.team else 1):
            self._start(run, core)
        if emulator.checkers:
            emulator.checkers.state.in_kernel = True
        if self._call.team:
            run.ends_at_join = True
            run.team.begin(None)
        else:
            run.team.wake([MASTER], None)
        result = run.go()
        if run.exit_status is not None:
            message = f"{self._call.function} exits with status {run.exit_status} and does not return"
            result.findings.append(Finding(Kind.APP_FAILED, message, emulator.reporter.site(run.last_core)))
            result.finished = False
        for datum, block in zip(self._data, blocks, strict=True):
            if datum.is_output and datum.buffer:
                content = bytearray(emulator.machine.memory.read(block.address, block.size))
                result.outputs[datum.name] = np.frombuffer(content, datum.buffer.dtype).reshape(block.shape)
                if emulator.checkers:
                    result.findings += emulator.checkers.check_output(block, must_be_written=result.finished)
        if result.finished and self._result_type:
            result.value = self._returned(self._result_type)
        return run, result

    def writer_of(self, output: str, index: int) -> Site:
        """What stored an element of an output in the last run."""
        datum, checkers = next(d for d in self._data if d.name == output), self._emulator.checkers
        assert datum.buffer
        return (
            checkers.last_writer(datum.address + index * datum.buffer.dtype.itemsize) if checkers else Site()
        )

    def _returned(self, kind: Type) -> int | float:
        emulator, lib = self._emulator, self._lib
        letter = kind.kind if isinstance(kind, Scalar) else "u"
        in_float_register = letter == "f" and kind.size <= 4 and emulator.program.image.hard_float
        first = lib.REG_A0 + lib.REG_F0 * in_float_register
        if emulator.checkers:
            emulator.checkers.lib.undefined_use_register(emulator.checkers.state, MASTER, first, 1)
        raw = struct.pack("<2I", emulator.machine.get(MASTER, first), emulator.machine.get(MASTER, first + 1))
        if kind.name == "__bf16":
            raw, kind = b"\0\0" + raw, Scalar("float", 4, "f")
        value: int | float = np.frombuffer(raw, f"<{letter}{min(kind.size, 8)}", 1).item()
        return value
