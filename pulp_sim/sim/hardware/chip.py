"""The hardware's state in one run."""

from pulp_sim.model.target import CONTROLLER
from pulp_sim.sim.devices.counters import Counters, Timer
from pulp_sim.sim.hardware.cores import Cores
from pulp_sim.sim.hardware.dma import Dma
from pulp_sim.sim.hardware.sync import Barrier, Mutex
from pulp_sim.sim.run.emulator import Emulator


class Chip:
    def __init__(self, emulator: Emulator, *, reverse: bool | None) -> None:
        self._emulator = emulator
        self.cores = cores = Cores(emulator, reverse=reverse)
        self.barrier, self.mutex = Barrier(emulator, cores), Mutex(emulator, cores)
        self.dma = Dma(emulator, cores)
        self.cluster_timer, self.controller_timer = Timer(emulator), Timer(emulator)
        self._counters: dict[int, Counters] = {}

    def timer_of(self, core: int) -> Timer:
        return self.controller_timer if core == CONTROLLER else self.cluster_timer

    def counters_of(self, core: int) -> Counters:
        if core not in self._counters:
            self._counters[core] = Counters(self._emulator, core)
        return self._counters[core]
