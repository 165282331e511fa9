"""What a device is given: the chip, the other devices, and the bus on which it takes its addresses."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from pulp_sim.sim.devices.counters import Meters
from pulp_sim.sim.machine.chip import Chip, Word

Load = Callable[[int, int], int]  # from a core and an address
Store = Callable[[int, int, int], object]  # with a core, an address and a value

D = TypeVar("D", bound="Device")


class Mapped(NamedTuple):
    addresses: range
    load: Load | None
    store: Store | None


class Board:
    """Addresses are global ones. A single register comes before a range that holds it."""

    def __init__(self, chip: Chip, meters: Meters) -> None:
        self.chip, self.meters = chip, meters
        self.reads: dict[int, Callable[[int], int | Word]] = {}
        self.writes: dict[int, Callable[[int, int], object]] = {}
        self.ranges: list[Mapped] = []
        self._devices: dict[type, Any] = {}

    def device(self, kind: type[D]) -> D:
        """The one device of this kind. It is made when it is first asked for."""
        if kind not in self._devices:
            self._devices[kind] = kind(self)
        found: D = self._devices[kind]
        return found

    def map(self, start: int, size: int, load: Load | None, store: Store | None) -> None:
        self.ranges.append(Mapped(range(start, start + size), load, store))

    def add_bits(self, address: int, values: list[int], *, sets: int, clears: int) -> None:
        """A register with a value for each core. Those at the two offsets set and clear its bits."""
        self.reads[address], self.writes[address] = values.__getitem__, values.__setitem__
        self.writes[address + sets] = lambda core, bits: values.__setitem__(core, values[core] | bits)
        self.writes[address + clears] = lambda core, bits: values.__setitem__(core, values[core] & ~bits)

    def stored(self, core: int) -> Word:
        """What the core is writing to a device."""
        state = self.chip.machine.cores[core]
        return Word(state.fault_value, state.tags[self.chip.machine.instruction(state.pc).rs2])

    def complete_read(self, core: int, word: int | Word) -> None:
        """A read that has put its core to sleep may give its value later."""
        state = self.chip.machine.cores[core]
        if register := state.fault_register:
            value, state.tags[register] = word if isinstance(word, Word) else Word(word)
            state.registers[register] = value & 0xFFFF_FFFF


class Device:
    """It takes its addresses when it is made, and lasts for one run."""

    def __init__(self, board: Board) -> None:
        self._board, self._chip, self._machine = board, board.chip, board.chip.machine

    def finish(self) -> None:
        """The run is over."""
