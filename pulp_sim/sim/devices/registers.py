"""What a device gives to the bus."""

from collections.abc import Callable

from pulp_sim.sim.machine.machine import Machine


class Registers:
    """Handlers by global address. A read that puts its core to sleep may give its value later."""

    def __init__(self, machine: Machine) -> None:
        self._cores = machine.cores
        self.reads: dict[int, Callable[[int], int]] = {}
        self.writes: dict[int, Callable[[int, int], object]] = {}

    def complete_read(self, core: int, value: int) -> None:
        state = self._cores[core]
        if register := state.fault_register:
            state.registers[register] = value & 0xFFFF_FFFF

    def add_bits(self, address: int, values: list[int], *, sets: int, clears: int) -> None:
        """A register with a value for each core. Those at the two offsets set and clear its bits."""
        self.reads[address], self.writes[address] = values.__getitem__, values.__setitem__
        self.writes[address + sets] = lambda core, bits: values.__setitem__(core, values[core] | bits)
        self.writes[address + clears] = lambda core, bits: values.__setitem__(core, values[core] & ~bits)
