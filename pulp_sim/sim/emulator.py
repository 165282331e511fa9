"""A loaded program with its observers, and the state of a run that every service shares."""

from collections.abc import Sequence

from pulp_sim.elf.program import Program
from pulp_sim.model.finding import Finding, Kind, Site
from pulp_sim.model.target import Target
from pulp_sim.sim.machine import Machine
from pulp_sim.sim.memory import Block, Region
from pulp_sim.sim.observers.checkers import Checkers, Fill, Watch
from pulp_sim.sim.observers.describe import Place, Transfers, site_of, wild_access
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.sim.observers.probes import FloatProbe, Tracer
from pulp_sim.sim.observers.timing import Timing

_QUANTUM = 1 << 20  # instructions in a turn: a few milliseconds, so that Ctrl-C is felt


class Stopped(Exception):
    """Ends a run: as it should, or with a finding after which it cannot go on."""

    def __init__(self, finding: Finding | None = None) -> None:
        self.finding = finding


class Board:
    def __init__(self, program: Program, target: Target, observing: Observing) -> None:
        timed = observing.timing or "pi_perf_read" in program.image.addresses
        observed = observing.checks or timed or observing.floats or observing.trace is not None
        self.program, self.target = program, target
        self.machine = machine = Machine(program, target, observed=observed)
        self.memory = machine.memory
        self.checkers = Checkers(machine) if observing.checks else None
        self.timing = Timing(machine, target) if timed else None
        self.float_probe = FloatProbe(machine) if observing.floats else None
        self.tracer = Tracer(machine, *observing.trace) if observing.trace else None
        self.quantum = min([_QUANTUM, *(each.quantum for each in (self.timing, self.tracer) if each)])
        self.transfers: Transfers = lambda address: None
        self._reported: dict[tuple[Kind, str, int], tuple[Place, Finding, int]] = {}

    def close(self) -> None:
        for part in (self.machine, self.checkers, self.timing):
            if part:
                part.close()

    def reset(self, fill: Fill | None, watches: Sequence[Watch], *, keep_caches: bool) -> None:
        if self.checkers:
            self.checkers.reset(fill, watches)
        if self.timing:
            self.timing.reset(keep_caches=keep_caches)
        if self.float_probe:
            self.float_probe.reset()
        self.machine.reset()
        self._reported = {}

    def place(self, core: int) -> Place:
        pc = self.machine.cores[core].pc
        if self.checkers:
            return Place(core, self.checkers.chain(core, pc))
        if self.machine.holds_code(pc) and pc >= self.program.user_code:
            return Place(core, [pc])
        return Place(core, [self.machine.get(core, self.machine.lib.REG_RA) - 2])

    def site(self, place: Place | int) -> Site:
        return site_of(self.machine, self.place(place) if isinstance(place, int) else place)

    def report(self, place: Place, kind: Kind, message: str, *notes: str, buffer: str | None = None) -> None:
        """A finding of a service, after which the run goes on. Only the checkers make those."""
        if self.checkers:
            key = kind, buffer or "", place.pcs[0]
            first = self._reported.get(key, (place, Finding(kind, message, Site(), buffer, notes), 0))
            self._reported[key] = first[0], first[1], first[2] + 1

    def reported(self) -> list[Finding]:
        return [
            Finding(
                finding.kind, finding.message, self.site(place), finding.buffer, finding.notes, count=count
            )
            for place, finding, count in self._reported.values()
        ]

    def settle(self) -> None:
        """Let the checkers name what they have seen, before a block or a transfer changes."""
        if self.checkers:
            self.checkers.take_note(self.transfers)

    def allocate(self, region: Region, block: Block, *, defined: bool = False) -> bool:
        if (placed := self.memory.allocate(region, block)) and self.checkers:
            self.checkers.admit(block, defined=defined)
        return placed

    def release(self, region: Region, block: Block, core: int) -> None:
        self.settle()
        region.release(block, self.place(core))
        if self.checkers:
            self.checkers.retire(block)

    def require(self, core: int, address: int, size: int, verb: str) -> None:
        if not self.memory.allows(address, size, write=verb.endswith("write")):
            raise Stopped(wild_access(verb, address, self.site(core)))

    def read(self, core: int, address: int, size: int) -> bytes:
        """Guest memory, checked as if the core itself read it."""
        self._access(core, address, size, write=False)
        return self.memory.read(address, size)

    def write(self, core: int, address: int, content: bytes) -> None:
        self._access(core, address, len(content), write=True)
        self.memory.write(address, content)

    def _access(self, core: int, address: int, size: int, *, write: bool) -> None:
        if size:
            self.require(core, address, size, "write" if write else "read")
            if self.checkers:
                self.checkers.lib.checkers_service_access(self.checkers.state, core, address, size, write)

    def read_string(self, core: int, address: int, limit: int) -> bytes:
        self.require(core, address, 1, "read")
        start = self.memory.offset(address)
        end = self.memory.bytes.find(b"\0", start, start + limit)
        return self.read(core, address, limit if end < 0 else end - start + 1).partition(b"\0")[0]
