"""What a run needs of the runtime that its program was linked with."""

from collections.abc import Collection
from typing import Protocol

from pulp_sim.sim.devices.counters import Meters
from pulp_sim.sim.machine.chip import Handlers


class Runtime(Protocol):
    @property
    def breakpoints(self) -> Collection[int]:
        """The addresses at which it has the cores stop."""

    def start_main(self) -> None:
        """Get the controller ready to run an app."""

    def start_call(self, *, is_team: bool) -> None:
        """Do what else a function needs that Python has just started."""

    def handlers(self, meters: Meters) -> Handlers:
        """For one run, what it serves in Python."""
