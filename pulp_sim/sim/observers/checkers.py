"""The checkers: shadow state and checks in C, and here what the cluster tells them and asks of them."""

import mmap
import weakref
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pulp_sim.build import host
from pulp_sim.findings.facts import Conflict, UnwrittenOutput
from pulp_sim.findings.finding import Finding
from pulp_sim.findings.identity import Identity
from pulp_sim.model.hardware import Use
from pulp_sim.model.site import Site
from pulp_sim.model.target import L1_BASE, L2_BASE, PAGE
from pulp_sim.sim.machine import Machine
from pulp_sim.sim.memory import STACK_SLACK, Block
from pulp_sim.sim.observers.arena import MarkedBuffers
from pulp_sim.sim.observers.describe import Describer, Place, Sighting, Transfers, site_of
from pulp_sim.support.errors import Error
from pulp_sim.support.files import SERVICES_HEADER

_WALK_STEPS = 20_000_000  # it needs the interpreter, which takes a few tenths of a second for these

Watch = tuple[int, int]  # a load, and a bit for each core on which to follow its value


class Moment(NamedTuple):
    core: int
    time: int  # on that core's clock in the race checker


class Fill(NamedTuple):
    """What undefined memory reads as: at these instructions, or with `all_but` at all others."""

    value: int
    places: Collection[int] = ()
    all_but: bool = True


class Checkers:
    def __init__(self, machine: Machine) -> None:
        self._ffi, self.lib = host.ffi(), host.load("checkers", SERVICES_HEADER.parent)
        self._machine, self._memory = machine, machine.memory
        self.state = self._ffi.new("Checkers *")
        pages = mmap.mmap(-1, self._memory.size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        self._shadow = np.frombuffer(pages, np.uint8)
        self.state.shadow = self._pinned = self._ffi.from_buffer(pages)
        self.close = weakref.finalize(self, self.lib.checkers_close, self.state)
        if not self.lib.checkers_open(self.state, self._memory.size):
            raise Error("there is not enough memory for the checkers; lower --l2 or use --no-checks")
        self.position = machine.add_observer(self._ffi.addressof(self.state, "observer"))
        self._writable = self.lib.READABLE | self.lib.WRITABLE
        self._marks = dict.fromkeys(Use, self._writable)
        self._marks |= {Use.INPUT: self.lib.READABLE, Use.OUTPUT: self._writable | self.lib.OUTPUT}
        self._mark_statics()
        self._at_start = [self._of(r.base, r.heap_start - r.base).copy() for r in self._memory.regions]
        self._chain = self._ffi.new("Chain *")
        self._chain_pcs = memoryview(self._ffi.buffer(self._chain.frames)).cast("I")[::3]
        self._describer = Describer(machine, self.lib)
        self.marked = MarkedBuffers(self.lib, self.state, self._memory.size)
        self._sightings: list[Sighting] = []
        self._stacks = list(self.state.stacks)

    def _of(self, address: int, size: int) -> np.ndarray:
        start = self._memory.offset(address)
        return self._shadow[start : start + size]

    def _mark_statics(self) -> None:
        image = self._machine.program.image
        if not image.sdk:  # whose code is among its segments
            self._of(L2_BASE, len(image.code))[:] = self.lib.READABLE
        self._of(L1_BASE, 4)[:] = (
            self._writable
        )  # the SDK leaves this word unused, and tests write marks to it
        for segment in image.data:
            self._of(segment.address, segment.size)[:] = (
                self._writable if segment.writable else self.lib.READABLE
            )
        for zone in image.red_zones:
            self._of(zone.address, zone.size)[:] = 0
        if image.sdk:
            for start, end in image.sdk.constants:
                self._of(start, end - start)[:] = self.lib.READABLE
            for base in L1_BASE, L2_BASE:  # what NULL points to
                self._of(base, 4)[:] = self._writable | self.lib.UNDEFINED

    def follow_walks(self) -> None:
        """For the start of a run, follow pointers to see when they leave a static that has no red zones."""
        statics = [(block.address, block.size) for region in self._memory.regions for block in region.statics]
        self.state.statics = self._statics = self._ffi.new("Extent[]", statics)
        self.state.static_count, self.state.walk_steps = len(statics), _WALK_STEPS * bool(statics)

    def open_up(self, start: int, end: int) -> None:
        """Let the program use whatever lies between these addresses and has no meaning yet."""
        shadow = self._of(start, end - start)
        shadow[shadow == 0] = self._writable

    def define(self, address: int, size: int) -> None:
        self._of(address, size)[:] &= ~np.uint8(self.lib.UNDEFINED | self.lib.COPIED)

    def undefined_in(self, block: Block) -> np.ndarray:
        return np.asarray(self._of(block.address, block.size) & (self.lib.UNDEFINED | self.lib.COPIED) != 0)

    def undefine(self, block: Block, where: np.ndarray) -> None:
        self._of(block.address, block.size)[where] |= np.uint8(self.lib.UNDEFINED)

    def reset(self, fill: Fill | None, watches: Sequence[Watch], *, every_read: bool) -> None:
        """Call it before the memory is reset, while that still knows how far the last run went."""
        for region, statics, reach in zip(
            self._memory.regions, self._at_start, self.state.stray_reach, strict=True
        ):
            region.high_water = max(region.high_water, reach)
            end = region.end if self._memory.strayed else region.high_water
            self._of(region.base, len(statics))[:] = statics
            self._of(region.heap_start, end - region.heap_start)[:] = 0
        self._of(0, PAGE)[:] = self.lib.READABLE | self.lib.UNDEFINED
        self.lib.checkers_reset(self.state)
        self.state.every_read, self.marked = (
            every_read,
            MarkedBuffers(self.lib, self.state, self._memory.size),
        )
        self.state.fill.active = fill is not None
        if fill:
            self._places = self._ffi.new("uint32_t[]", list(fill.places))
            self.state.fill = (True, fill.all_but, fill.value, len(fill.places), self._places)
        self.state.watches = self._watches = self._ffi.new("Watch[]", watches)
        self.state.watch_count = len(watches)
        self._sightings = []

    def admit(self, block: Block, *, defined: bool) -> None:
        slack = STACK_SLACK if block.use is Use.STACK and block.before else 0
        marks = self._marks[block.use] | (0 if defined else self.lib.UNDEFINED)
        self.lib.checkers_admit(
            self.state,
            self._memory.offset(block.address),
            block.size,
            block.before,
            slack,
            block.after,
            marks,
        )

    def retire(self, block: Block) -> None:
        self._of(block.address - block.before, block.before + block.size)[:] = 0
        for index in self.marked.overlapping(block.address, block.size):
            self.marked.release(index, block.freed_at)

    def set_racing(self, cores: int) -> None:
        """Each core whose accesses may race from now on is a bit."""
        self.state.racing, self.state.parallel = cores, bool(cores)

    def moment(self, core: int) -> Moment | None:
        """None unless the core's accesses may race."""
        return (
            Moment(core, self.lib.races_time(self.state, core, core))
            if self.state.racing >> core & 1
            else None
        )

    def has_seen(self, core: int, moment: Moment) -> bool:
        """Whether that moment is ordered before what this core does now."""
        return bool(self.lib.races_time(self.state, core, moment.core) >= moment.time)

    def set_stack(self, core: int, block: Block, advised: int) -> None:
        stack, slack = self._stacks[core], STACK_SLACK if block.before else 0
        stack.floor, stack.low, stack.high = block.address - slack, block.address, block.end
        stack.advised = block.end - advised if advised else 0
        if self._machine.state.is_sdk and not block.before:  # the core moves there by itself
            stack.floor = max(block.address - STACK_SLACK, L1_BASE if block.address < L2_BASE else L2_BASE)
            stack.is_left = self._machine.cores[core].registers[self.lib.REG_SP] != block.end
            stack.sp = block.end
            self._of(block.address, block.size)[:] |= self.lib.UNDEFINED

    def stack_peaks(self) -> dict[int, int]:
        started = self.state.started
        return {core: self._stacks[core].peak for core in range(started.bit_length()) if started >> core & 1}

    def pass_argument(self, parent: int, position: int, cores: Iterable[int]) -> None:
        """Cores start with a pointer that `parent` gave to a service, and so with its tag."""
        for core in cores if self.state.has_marks else ():
            self.lib.arena_pass_argument(self.state, parent, position, core)

    def check_argument(self, core: int, position: int, address: int, size: int, *, write: bool) -> None:
        """The DMA accesses these bytes through a pointer that a core gave to the service."""
        self.lib.arena_check_argument(self.state, core, position, address, size, write)

    def chain(self, core: int, pc: int) -> tuple[int, ...]:
        self.lib.calls_chain(self.state, core, pc, self._chain)
        return tuple(self._chain_pcs[: self._chain.depth])

    def last_writer(self, address: int) -> Site:
        write = self._ffi.new("Access *")
        known = self.lib.races_last_write(self.state, self._memory.offset(address), write)
        return site_of(self._machine, Place(write.core, [write.pc])) if known else Site()

    def take_note(self, transfers: Transfers) -> None:
        """Tie new events to blocks and transfers. Call it before either changes."""
        for number in range(len(self._sightings), self.state.event_count):
            self._sightings.append(
                self._describer.sight(number, self.state.events[number], transfers, self.marked)
            )

    def check_output(self, block: Block, must_be_written: bool) -> Iterator[Finding]:
        shadow = self._of(block.address, block.size)
        if not (shadow & (self.lib.UNDEFINED | self.lib.COPIED)).any():
            return
        self.lib.undefined_use_memory(self.state, self._memory.offset(block.address), block.size)
        unwritten = (shadow & self.lib.UNDEFINED).reshape(*block.shape, block.item_size).any(axis=-1)
        if must_be_written and unwritten.any():
            yield Finding(UnwrittenOutput(block.name, unwritten))

    def _described(self) -> Iterator[tuple[Any, Finding]]:
        for seen in self._sightings:
            if seen.event.type not in (self.lib.EVENT_UNDEFINED, self.lib.EVENT_WATCHED):
                yield seen.event, self._describer.describe(seen, self.stack_peaks())

    def findings(self) -> list[Finding]:
        described = list(self._described())
        # The load and the store of one `x += 1` become one finding, which must still tell of the store.
        stores = [f for e, f in described if e.access.write and (e.other.write or not e.other.pc)]
        stored = {f.buffer for f in stores if isinstance(f.facts, Conflict)}
        return [
            replace(f, facts=replace(f.facts, by_stores=True))
            if isinstance(f.facts, Conflict) and f.buffer in stored
            else f
            for _, f in described
        ]

    def racing_loads(self) -> dict[Identity, list[Watch]]:
        """By their identities, the races and DMA hazards that rest only on loads in the user's code."""
        loads: dict[Identity, list[Watch]] = {}
        certain = set()
        for event, finding in self._described():
            access, cores = (
                (event.other, event.other_cores) if event.access.write else (event.access, event.cores)
            )
            is_conflict = event.type in (self.lib.EVENT_RACE, self.lib.EVENT_DMA)
            by_user = self._machine.holds_code(access.pc) and not self._machine.program.is_runtime(access.pc)
            if is_conflict and by_user and self._machine.instruction(access.pc).operation == self.lib.OP_LOAD:
                loads.setdefault(finding.identity, []).append((access.pc, cores))
            else:
                certain.add(finding.identity)
        return {identity: watches for identity, watches in loads.items() if identity not in certain}

    def dropped_loads(self) -> set[int]:
        """The watched loads whose values came to nothing."""
        events = self.state.events[0 : self.state.event_count]
        return {e.place for e in events if e.type == self.lib.EVENT_WATCHED and not e.used_at}

    def is_in_transfer(self, block: Block) -> bool:
        return bool((self._of(block.address, block.size) & (self.lib.DMA_SOURCE | self.lib.DMA_TARGET)).any())

    def undefined_reads(self) -> list[Finding]:
        """What each load of undefined memory would be, if its value turned out to matter."""
        loads = (seen for seen in self._sightings if seen.event.type == self.lib.EVENT_UNDEFINED)
        return [self._describer.describe_undefined(seen)[0] for seen in loads]

    def suspicions(self) -> Sequence["Suspicion"]:
        """Loads of undefined memory that steered something, or went through NULL."""
        return [
            Suspicion(
                s.event.place,
                bool(s.event.used_at),
                s.event.rival,
                self._describer.is_element(s),
                *self._describer.describe_undefined(s),
            )
            for s in self._sightings
            if s.event.type == self.lib.EVENT_UNDEFINED and (s.event.used_at or s.event.address < PAGE)
        ]


class Suspicion(NamedTuple):
    place: int
    used: bool
    rival: int  # a value that it was compared with
    is_element: bool  # of an array or a heap block, where a spare lane may be computed on and thrown away
    if_it_matters: Finding
    if_harmless: Finding | None
