"""Starts a binary of the SDK, which knows none of our services and drives the devices itself."""

from pulp_sim.elf.image import SdkLayout
from pulp_sim.model.target import CONTROLLER
from pulp_sim.sim.devices.counters import Meters
from pulp_sim.sim.machine.chip import Chip, Handlers, bits_of
from pulp_sim.sim.runtimes.sdk.allocator import AllocatorWatch
from pulp_sim.sim.runtimes.sdk.allocator_code import AllocatorCode


class SdkRuntime:
    def __init__(self, chip: Chip, layout: SdkLayout) -> None:
        self._chip, self._layout, self._allocator = chip, layout, AllocatorCode(chip.machine)
        self._cores, self._has_booted = range(chip.target.cores), False
        self.breakpoints = self._allocator.breakpoints

    def start_main(self) -> None:
        chip = self._chip
        chip.machine.state.has_strayed = self._has_booted = True
        chip.announce(chip.lib.ON_BOOT, cores=bits_of(self._cores), flag=not self.breakpoints)
        chip.boot(CONTROLLER, self._layout.entry)
        if span := self._layout.controller_stack:
            stack = chip.new_stack(CONTROLLER, max(0, span[1] - span[0]), span[0])
            chip.lib.cores_set_stack(chip.state, CONTROLLER, stack, 0)

    def start_call(self, *, is_team: bool) -> None:
        """From its entry, the SDK's runtime takes each core but the master to wait for a fork."""
        chip, self._has_booted = self._chip, False
        if not is_team:
            chip.start(self._cores[1:], self._layout.entry)
            chip.wake(self._cores[1:])
            chip.lib.cores_meet(chip.state, bits_of(self._cores))
            chip.announce(chip.lib.ON_BOOT, cores=bits_of(self._cores))

    def handlers(self, meters: Meters) -> Handlers:
        watch = AllocatorWatch(self._chip, self._allocator, has_booted=self._has_booted)
        return {self._chip.lib.STOP_BREAKPOINT: watch.stop}
