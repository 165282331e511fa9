"""The registers and the memory of the cores, as GDB numbers and describes them."""

from pulp_sim.isa.operands import REGISTER_NAMES
from pulp_sim.isa.sets import SETS
from pulp_sim.model.target import CONTROLLER, PAGE
from pulp_sim.sim.machine.chip import Chip

PC, FIRST_FLOAT, FFLAGS, FRM, FCSR = 32, 33, 66, 67, 68
_IN_FCSR = {FFLAGS: (0, 0x1F), FRM: (5, 7), FCSR: (0, 0xFF)}  # the shift and the mask
_TYPES = {"ra": "code_ptr", "sp": "data_ptr", "gp": "data_ptr", "tp": "data_ptr"}


class Target:
    def __init__(self, chip: Chip) -> None:
        self._chip, self._machine = chip, chip.machine
        self.is_changed = False  # by GDB
        self._has_floats = SETS[self._machine.isa].has_float_registers
        self.registers = [
            *range(PC + 1),
            *[*range(FIRST_FLOAT, FIRST_FLOAT + 32), *_IN_FCSR] * self._has_floats,
        ]

    @property
    def cores(self) -> list[int]:
        """Those that have been given something to run."""
        return [
            core for core in (CONTROLLER, *range(self._chip.target.cores)) if self._machine.cores[core].pc
        ]

    def description(self) -> str:
        """With no operating system GDB lets us step. Its own way would not know PULP's branches and loops."""

        def feature(name: str, first: int, registers: list[tuple[str, str]]) -> str:
            rows = (
                f'<reg name="{n}" bitsize="32" type="{t}" regnum="{at}"/>'
                for at, (n, t) in enumerate(registers, first)
            )
            return f'<feature name="org.gnu.gdb.riscv.{name}">{"".join(rows)}'

        integers = [(name, _TYPES.get(name, "int")) for name in REGISTER_NAMES[:32]]
        text = feature("cpu", 0, [*integers, ("pc", "code_ptr")]) + "</feature>"
        if self._has_floats:
            text += feature("fpu", FIRST_FLOAT, [(name, "ieee_single") for name in REGISTER_NAMES[32:]])
            for number, name in zip(_IN_FCSR, ("fflags", "frm", "fcsr"), strict=True):
                text += f'<reg name="{name}" bitsize="32" type="int" regnum="{number}"/>'
            text += "</feature>"
        heading = "<architecture>riscv:rv32</architecture><osabi>none</osabi>"
        return f'<?xml version="1.0"?><target>{heading}{text}</target>'

    def register(self, core: int, number: int, *, is_awake: bool) -> int:
        state = self._machine.cores[core]
        if number == PC:  # a core that sleeps in a call is shown in that call
            return int(state.after_service if state.after_service and is_awake else state.pc)
        if number in _IN_FCSR:
            return int(state.fcsr >> _IN_FCSR[number][0] & _IN_FCSR[number][1])
        return int(state.registers[number - (number > PC)])

    def set_register(self, core: int, number: int, value: int) -> None:
        state, self.is_changed = self._machine.cores[core], True
        if number == PC:
            state.pc, state.after_service = value & ~1, 0
        elif number in _IN_FCSR:
            shift, mask = _IN_FCSR[number]
            state.fcsr = state.fcsr & ~(mask << shift) | (value & mask) << shift
        elif number:
            state.registers[number - (number > PC)] = value
            state.tags[number - (number > PC)] = 0

    def _unaliased(self, core: int, address: int) -> int:
        state = self._machine.state
        is_alias = state.is_sdk and address < state.aliases[core == CONTROLLER].size
        return address + self._machine.memory.regions[core == CONTROLLER].base if is_alias else address

    def read(self, core: int, address: int, size: int) -> bytes | None:
        memory, address = self._machine.memory, self._unaliased(core, address)
        return (
            memory.read(address, size)
            if address >= PAGE and memory.allows(address, size, write=False)
            else None
        )

    def write(self, core: int, address: int, content: bytes) -> bool:
        memory, address = self._machine.memory, self._unaliased(core, address)
        if allowed := memory.allows(address, len(content), write=True):
            memory.write(address, content)
            self._machine.state.has_strayed = self.is_changed = True
            self._chip.announce(self._chip.lib.ON_LOAD, address=address, size=len(content))
        return allowed
