"""Says where a core is in the user's source, and collects the findings that services make."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace

from pulp_sim.findings.facts import Facts, Object
from pulp_sim.findings.finding import Finding
from pulp_sim.model.site import Site
from pulp_sim.sim.machine.machine import Machine
from pulp_sim.sim.machine.memory import Block
from pulp_sim.sim.observers.checkers import Checkers
from pulp_sim.sim.observers.describe import Place, site_of


class Stopped(Exception):
    """Ends a run, either normally or with a finding after which it cannot go on."""

    def __init__(self, finding: Finding | None = None) -> None:
        self.finding = finding


class Reporter:
    def __init__(self, machine: Machine, checkers: Checkers | None) -> None:
        self._machine, self._checkers = machine, checkers
        self._reported: dict[Hashable, tuple[Place, Finding]] = {}
        self._counts: Counter[Hashable] = Counter()

    def reset(self) -> None:
        self._reported.clear()
        self._counts.clear()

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

    def object(self, block: Block) -> Object:
        return block.as_object(self.site)

    def report(self, place: Place | int, facts: Facts) -> None:
        """Record a finding after which the run goes on. With the checkers off, it is dropped."""
        if self._checkers:
            place = self.place(place) if isinstance(place, int) else place
            key = facts.kind, facts.detail, facts.buffer, place.pcs[0]
            if key not in self._reported:
                self._reported[key] = place, Finding(facts, order=self._checkers.state.event_count - 0.5)
            self._counts[key] += 1

    def stop(self, core: int, facts: Facts) -> Stopped:
        """To be raised, for a finding after which the run cannot go on."""
        return Stopped(Finding(facts, self.site(core)))

    def findings(self) -> list[Finding]:
        return [
            replace(finding, site=self.site(place), count=self._counts[key])
            for key, (place, finding) in self._reported.items()
        ]
