"""Cores and memory. Nothing outside this package knows Unicorn."""

import functools
import weakref
from typing import Any

from pulp_sim.build import host, tools
from pulp_sim.elf.program import Program
from pulp_sim.model.target import L2_BASE, PAGE, RETURN_SYMBOL, Target
from pulp_sim.sim.memory import Block, Memory
from pulp_sim.support.errors import Error

_SOFT_DOUBLE = [f"__{name}df3" for name in ("add", "sub", "mul", "div")]
_SOFT_DOUBLE += [f"__{name}df2" for name in ("lt", "le", "gt", "ge", "eq", "ne", "unord")]


@functools.cache
def library() -> Any:
    """machine.c and the constants of api.h."""
    unicorn, ffi = tools.package_directory("unicorn"), host.ffi()
    try:
        engine = ffi.dlopen(str(unicorn / "lib" / "libunicorn.so.2"), ffi.RTLD_GLOBAL | ffi.RTLD_NOW)
    except OSError as error:
        raise Error(f"cannot load Unicorn: {error}") from None
    _loaded.append(engine)
    return host.load("engines", unicorn / "include")


_loaded: list[Any] = []  # cffi closes a library that nothing refers to


class Machine:
    """A program loaded into memory, with cores to run it. Observers can be added only if it is `observed`."""

    def __init__(self, program: Program, target: Target, *, observed: bool) -> None:
        ffi, self.lib = host.ffi(), library()
        self.program, self.observed = program, observed
        self.memory = memory = Memory(program.image, target)
        self.return_address = program.image.addresses[RETURN_SYMBOL]
        self.state = state = ffi.new("Machine *")
        state.code_address, state.code_size = L2_BASE, memory.l2.data_start - L2_BASE
        state.user_code = program.user_code
        self._owned = [ffi.from_buffer(memory.bytes), ffi.new("Instruction[]", state.code_size // 2 + 2)]
        state.memory, state.decoded = self._owned
        state.windows = [*((r.base, r.end - r.base, r.offset) for r in memory.regions), (0, PAGE, 0)]
        self.cores = list(state.cores)
        self.stacks: dict[int, Block] = {}
        for name in _SOFT_DOUBLE:
            if address := program.image.addresses.get(name):
                self.mark(address, address + 1, self.lib.TRAIT_SOFT_DOUBLE)
        self.close = weakref.finalize(self, self.lib.machine_close, state)
        if failure := self.lib.machine_open(state, observed):
            raise Error(f"cannot start the emulator: {ffi.string(failure).decode()}")
        self.run = functools.partial(self.lib.machine_run, state)
        self.get = functools.partial(self.lib.machine_get, state)
        self.set = functools.partial(self.lib.machine_set, state)

    def holds_code(self, address: int) -> bool:
        return L2_BASE <= address < L2_BASE + len(self.program.image.code)

    def instruction(self, pc: int) -> Any:
        return self.state.decoded[(pc - L2_BASE) // 2]

    def mark(self, start: int, end: int, trait: int) -> None:
        for pc in filter(self.holds_code, range(start, min(end, L2_BASE + self.state.code_size), 2)):
            self.instruction(pc).traits |= trait

    def add_observer(self, observer: Any) -> None:
        observer.machine = self.state
        self.state.observers[self.state.observer_count] = observer
        self.state.observer_count += 1

    def reset(self) -> None:
        self.memory.reset()
        self.state.path = self.state.float_flags = 0
        for core in self.cores:
            core.instructions = 0

    def start(self, core: int, pc: int, sp: int, argument: int) -> None:
        self.lib.machine_start(self.state, core, pc, self.return_address, sp, argument)
