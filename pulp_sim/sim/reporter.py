"""Says where a core is in the user's source, and collects the findings that services make."""

from dataclasses import replace

from pulp_sim.model.finding import Finding, Kind, Site
from pulp_sim.sim.machine import Machine
from pulp_sim.sim.observers.checkers import Checkers
from pulp_sim.sim.observers.describe import Place, site_of


class Stopped(Exception):
    """Ends a run, either normally or with a finding after which it cannot go on."""

    def __init__(self, finding: Finding | None = None) -> None:
        self.finding = finding


class Reporter:
    def __init__(self, machine: Machine, checkers: Checkers | None) -> None:
        self._machine, self._checkers = machine, checkers
        self._reported: dict[tuple[Kind, str, int], tuple[Place, Finding, int]] = {}

    def reset(self) -> None:
        self._reported = {}

    def place(self, core: int) -> Place:
        """The call chain of a core. Without the checkers, only its innermost call is known."""
        machine = self._machine
        pc = machine.cores[core].pc
        if self._checkers:
            return Place(core, self._checkers.chain(core, pc))
        if machine.holds_code(pc) and not machine.program.is_runtime(pc):
            return Place(core, [pc])
        return Place(core, [machine.cores[core].registers[machine.lib.REG_RA] - 2])

    def site(self, place: Place | int) -> Site:
        """The source lines of a place, or of where a core is now."""
        return site_of(self._machine, self.place(place) if isinstance(place, int) else place)

    def report(
        self, place: Place | int, kind: Kind, message: str, *notes: str, buffer: str | None = None
    ) -> None:
        """Record a finding after which the run goes on. With the checkers off, it is dropped."""
        if self._checkers:
            place = self.place(place) if isinstance(place, int) else place
            key = kind, buffer or "", place.pcs[0]
            finding = Finding(
                kind, message, Site(), buffer, notes, order=self._checkers.state.event_count - 0.5
            )
            first = self._reported.get(key, (place, finding, 0))
            self._reported[key] = first[0], first[1], first[2] + 1

    def findings(self) -> list[Finding]:
        return [
            replace(finding, site=self.site(place), count=count)
            for place, finding, count in self._reported.values()
        ]
