"""Events of the C checkers, put into words."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pulp_sim.elf.types import ArrayOf, path_to
from pulp_sim.model.finding import Finding, Kind, Site
from pulp_sim.model.numerics import POISON, element
from pulp_sim.model.peripherals import device_at
from pulp_sim.model.target import CONTROLLER, PAGE, SDK_CONTROLLER_STACK
from pulp_sim.sim.machine import SOFT_HALF, Machine
from pulp_sim.sim.memory import Block, Use
from pulp_sim.sim.observers.arena import MarkedBuffers
from pulp_sim.support.text import plural

_HISTORY = {Use.HEAP: ("allocated", "freed"), Use.MARKED: ("marked", "released")}
_ARGUMENTS = Use.INPUT, Use.TENSOR, Use.OUTPUT
_OUTSIDE_AN_OBJECT = Kind.OUT_OF_BOUNDS, Kind.USE_AFTER_FREE


@dataclass(slots=True)
class Place:
    """A core and its call chain as addresses. Lines are looked up only if a finding needs them."""

    core: int
    pcs: Sequence[int]


# For an address: where the DMA transfer that is using it began, and whether it writes there.
Transfers = Callable[[int], tuple[Place, bool] | None]


class Sighting(NamedTuple):
    """An event, with the things that its address meant when it happened."""

    number: int
    event: Any
    block: Block | None
    neighbour: str | None  # the marked buffer that an access from another one landed in
    transfer: tuple[Place, bool] | None
    stack_size: int


def site_of(machine: Machine, place: Place) -> Site:
    return Site(None if place.core == CONTROLLER else place.core, machine.program.user_frames(place.pcs))


def wild_access(verb: str, address: int, site: Site) -> Finding:
    """An access outside L1 and L2, or a write to code."""
    if address < PAGE:
        return Finding(
            Kind.OUT_OF_BOUNDS, f"{verb} through a NULL pointer", site, notes=(f"address {address:#x}",)
        )
    note = f"address {address:#x}"
    if device := device_at(address):
        lack = "pulp-sim does not model that register; see docs/binaries.md"
        return Finding(Kind.OUT_OF_BOUNDS, f"{verb} of a register of {device}", site, notes=(note, lack))
    if abs(address - POISON) < 1 << 20:
        note += ": the pointer came from memory that was never written, or from a red zone"
    return Finding(Kind.OUT_OF_BOUNDS, f"{verb} outside the data in L1 and L2", site, notes=(note,))


def _verb(access: Any) -> str:
    return f"{'DMA ' * access.by_dma}{'write' if access.write else 'read'}"


class Describer:
    def __init__(self, machine: Machine, lib: Any) -> None:
        self._machine, self._program, self._lib = machine, machine.program, lib

    def sight(self, number: int, event: Any, transfers: Transfers, marked: MarkedBuffers) -> Sighting:
        memory, access = self._machine.memory, event.access
        # A long access that starts inside a block has overrun that one, whatever is nearest to the fault.
        block = memory.nearest(access.address if access.size > 4 else event.address)
        if event.type != self._lib.EVENT_BOUNDS and not (block and block.use is Use.STACK):
            stacks = self._machine.stacks.values()  # they may lie inside a block of the program's
            block = next((s for s in stacks if not s.freed_at and s.address <= event.address < s.end), block)
        neighbour = next(iter(marked.overlapping(event.address, 1).values()), None)
        if event.type == self._lib.EVENT_MARKED:
            block = marked.blocks[event.buffer]
        elif event.type == self._lib.EVENT_WALK:
            neighbour = block if block and block.address <= event.address < block.end else None
            block = memory.nearest(event.other.address)
        elif neighbour and event.type != self._lib.EVENT_BOUNDS:
            block = neighbour
        transfer = transfers(event.address) if event.type == self._lib.EVENT_DMA else None
        stack = self._machine.stacks.get(access.core)
        return Sighting(
            number,
            event,
            block and replace(block),
            neighbour.name if neighbour else None,
            transfer,
            stack.size if stack else 0,
        )

    def _site(self, event: Any) -> Site:
        frames = event.chain.frames[0 : event.chain.depth]
        return site_of(self._machine, Place(event.access.core, [frame.pc for frame in frames]))

    def _finding(self, seen: Sighting, kind: Kind, message: str, *notes: str, buffer: str | None) -> Finding:
        block = seen.block
        if block and buffer and block.use in _HISTORY:
            history = zip(_HISTORY[block.use], (block.allocated_at, block.freed_at), strict=True)
            notes += tuple(f"{verb} by {site_of(self._machine, place)}" for verb, place in history if place)
        corrupts = kind is Kind.STACK_OVERFLOW or (kind in _OUTSIDE_AN_OBJECT and seen.event.access.write)
        site, count = self._site(seen.event), seen.event.count
        return Finding(
            kind,
            message,
            site,
            buffer,
            notes,
            count=count,
            order=seen.number,
            in_argument=bool(block and block.use in _ARGUMENTS),
            corrupts=corrupts,
        )

    def _name(self, seen: Sighting) -> tuple[str, str]:
        """The object at the event's address, and the part of it."""
        event, block = seen.event, seen.block
        if (
            block is None
            or not block.address - block.before * (block.use is Use.STACK) <= event.address < block.end
        ):
            return "memory", f"address {event.address:#x}"
        offset = event.address - block.address
        if block.use is Use.STACK:
            for frame in event.chain.frames[0 : event.chain.depth]:
                in_frame = frame.sp <= event.address < frame.cfa
                if in_frame and (
                    part := self._program.local_at(event.address, frame.pc, frame.sp, frame.cfa)
                ):
                    return part.partition(".")[0].partition("[")[0], part
            return block.name, block.name
        if block.use is Use.STATIC:
            return block.name, path_to(block.name, self._program.static_type(block.name), offset)
        if block.use in (Use.HEAP, Use.STRUCT, Use.MARKED):
            return block.name, f"byte {offset:,} of {block.name}"
        return block.name, element(block.name, np.unravel_index(offset // block.item_size, block.shape))

    def describe(self, seen: Sighting, stack_peaks: Mapping[int, int]) -> Finding:
        lib, event = self._lib, seen.event
        if event.type in (lib.EVENT_BOUNDS, lib.EVENT_MARKED, lib.EVENT_WALK):
            return self._bounds(seen)
        if event.type == lib.EVENT_STACK:
            return self._overflow(seen, stack_peaks[event.access.core])
        if event.type == lib.EVENT_LARGE_STACK:
            message = f"the controller needs {stack_peaks[CONTROLLER]:,} bytes of stack"
            note = f"the SDK gives it {SDK_CONTROLLER_STACK:,}; make large variables static"
            return self._finding(seen, Kind.CONTROLLER_STACK, message, note, buffer=None)
        if event.type == lib.EVENT_SOFT_FLOAT:
            return self._soft_float(seen)
        if event.type == lib.EVENT_LOOP:
            return self._loop(seen)
        name, part = self._name(seen)
        if event.type == lib.EVENT_MISALIGNED:
            message = f"misaligned {event.access.size}-byte {_verb(event.access)} in {name}"
            return self._finding(seen, Kind.MISALIGNED, message, f"address {event.address:#x}", buffer=name)
        if event.type == lib.EVENT_DMA:
            return self._dma(seen, name, part)
        return self._race(seen, name, part)

    def _soft_float(self, seen: Sighting) -> Finding:
        addresses, entry = self._program.image.addresses, seen.event.address
        if routine := next((name for name in SOFT_HALF if addresses.get(name) == entry), None):
            notes = (
                f"a call to {routine}, so the cycles say nothing about a chip with 16-bit floats",
                "with --isa xgap9 float16 runs in hardware; bfloat16 also needs assembly or PULP's compiler",
            )
            return self._finding(seen, Kind.SOFT_HALF, "16-bit arithmetic in software", *notes, buffer=None)
        note = f"a call to {self._program.function_at(entry)}; look for a constant such as 1.2 for 1.2f"
        return self._finding(seen, Kind.SOFT_DOUBLE, "double arithmetic in software", note, buffer=None)

    def _overflow(self, seen: Sighting, needed: int) -> Finding:
        event = seen.event
        notes = [f"it needs {needed:,} bytes or more, and has {seen.stack_size:,}"]
        function = self._program.function_at(event.access.pc)
        if event.other.pc and self._program.function_at(event.other.pc) == function:
            notes.append(f"{function} calls itself, at {self._program.frames(event.other.pc)[0]}")
        message = f"{self._site(event).who} overflows its stack"
        return self._finding(seen, Kind.STACK_OVERFLOW, message, *notes, buffer=None)

    def _loop(self, seen: Sighting) -> Finding:
        lib = self._lib
        fault, rule = {
            lib.LOOP_TOO_SHORT: ("has a body of one instruction", "two instructions or more"),
            lib.LOOP_COUNT_OF_ZERO: ("has a count of 0", "a count above 0"),
            lib.LOOP_ENDS_IN_JUMP: ("ends in a jump or a branch", "another kind of last instruction"),
            lib.LOOP_ENDS_AFTER_CALL: ("has a call that returns onto its last instruction", "one in between"),
        }[seen.event.rule]
        notes = [f"RI5CY needs {rule}; a simulator may run this loop, but the chip does not"]
        notes += [
            f"the loop ends at {frame}" for frame in self._program.user_frames([seen.event.address])[:1]
        ]
        return self._finding(seen, Kind.HARDWARE_LOOP, f"a hardware loop {fault}", *notes, buffer=None)

    def _dma(self, seen: Sighting, name: str, part: str) -> Finding:
        message = f"{_verb(seen.event.access)} of {name} while a DMA transfer is under way"
        if seen.transfer is None:
            return self._finding(
                seen, Kind.DMA_HAZARD, message, f"{part}: the transfer overlaps itself", buffer=name
            )
        place, is_target = seen.transfer
        note = (
            f"{part} is the {'target' if is_target else 'source'} of a transfer that has not been waited for"
        )
        return self._finding(
            seen, Kind.DMA_HAZARD, message, note, f"begun by {site_of(self._machine, place)}", buffer=name
        )

    def _race(self, seen: Sighting, name: str, part: str) -> Finding:
        event = seen.event
        other = site_of(self._machine, Place(event.other.core, [event.other.pc]))
        if event.type == self._lib.EVENT_REPEATED_STORE:
            note = f"{part} gets the same value from {other}"
            return self._finding(
                seen, Kind.REPEATED_STORES, f"cores repeat the same stores to {name}", note, buffer=name
            )
        notes = (
            f"this {_verb(event.access)} of {part} is not ordered with the {_verb(event.other)} by",
            str(other),
        )
        if event.before_wait:
            message = f"{_verb(event.access)} of {name} before another core has waited for its DMA transfer"
            return replace(self._finding(seen, Kind.DMA_HAZARD, message, *notes, buffer=name), other=other)
        message = f"cores {event.other.core} and {event.access.core} race on {name}"
        return replace(self._finding(seen, Kind.RACE, message, *notes, buffer=name), other=other)

    def _bounds(self, seen: Sighting) -> Finding:
        event, block, verb = seen.event, seen.block, _verb(seen.event.access)
        region = self._machine.memory.region_of(event.address)
        if (
            region
            and self._machine.state.is_sdk
            and not (block and block.before)
            and event.address >= region.base + region.capacity
        ):
            note = f"address {event.address:#x}; if the chip has more, raise --{region.name.lower()}"
            return self._finding(
                seen, Kind.OUT_OF_BOUNDS, f"{verb} past the end of {region.name}", note, buffer=None
            )
        inside = block is not None and block.address <= event.address < block.end
        if block is None or (
            not inside and event.type == self._lib.EVENT_BOUNDS and self._is_constant(event.address)
        ):
            message = (
                f"{verb} of constant data or code" if event.access.write else f"{verb} outside every object"
            )
            return self._finding(
                seen, Kind.OUT_OF_BOUNDS, message, f"address {event.address:#x}", buffer=None
            )
        name, part = block.name, self._name(seen)[1]
        if inside and block.freed_at:
            when = (
                f"after it was {_HISTORY[block.use][1]}" if block.use in _HISTORY else "from an earlier call"
            )
            return self._finding(seen, Kind.USE_AFTER_FREE, f"{verb} of {name} {when}", part, buffer=name)
        if inside:
            what = f"the input {name}" if block.use is Use.INPUT else f"the constant {name}"
            return self._finding(seen, Kind.INPUT_MODIFIED, f"{verb} to {what}", part, buffer=name)
        side = "past the end" if event.address >= block.end else "before the start"
        notes = [self._position(block, event.address)]
        if seen.neighbour:
            notes.append(f"that is inside {seen.neighbour}")
        if event.access.by_dma:
            notes.append(
                f"the transfer covers {plural(event.access.size, 'byte')} "
                f"from offset {event.access.address - block.address:,}"
            )
        return self._finding(seen, Kind.OUT_OF_BOUNDS, f"{verb} {side} of {name}", *notes, buffer=name)

    def _is_constant(self, address: int) -> bool:
        image = self._program.image
        if image.sdk:
            return any(start <= address < end for start, end in image.sdk.constants)
        if any(zone.address <= address < zone.address + zone.size for zone in image.red_zones):
            return False
        return self._machine.holds_code(address) or any(
            s.address <= address < s.address + s.size for s in image.data
        )

    def _position(self, block: Block, address: int) -> str:
        offset, item_size, count = address - block.address, block.item_size, math.prod(block.shape)
        if block.use is Use.STATIC and isinstance(kind := self._program.static_type(block.name), ArrayOf):
            while isinstance(kind.element, ArrayOf):
                kind = kind.element
            item_size = kind.element.size or 1
            count = block.size // item_size
        elif block.use not in _ARGUMENTS:
            return f"offset {offset:,} of an object with {plural(block.size, 'byte')}"
        what = "an array" if block.use is Use.STATIC else "a tensor"
        whole = f"{what} with {plural(count, 'element')}"
        return f"{block.name}[{offset // item_size}] of {whole} (byte offset {offset:,})"

    def is_element(self, seen: Sighting) -> bool:
        return bool(seen.block and seen.block.use in _HISTORY) or self._name(seen)[1].endswith("]")

    def describe_undefined(self, seen: Sighting) -> tuple[Finding, Finding | None]:
        """What to report if the loaded value matters, and if it does not."""
        event = seen.event
        site = self._site(event)
        if event.address < PAGE:
            warning = Finding(Kind.NULL_LOAD, "unused read through a NULL pointer", site, count=event.count)
            return replace(wild_access(_verb(event.access), event.address, site), order=seen.number), warning
        name, part = self._name(seen)
        notes = [f"nothing had written {part}"]
        used = site_of(self._machine, Place(event.access.core, [event.used_at]))
        if self._machine.holds_code(event.used_at) and used.frames and used.place != site.place:
            notes.append(f"the value is used at {used.frames[0]}")
        what = part if "." in part else name
        message = f"{_verb(event.access)} of uninitialised {'memory in ' * (' ' in what)}{what}"
        finding = self._finding(seen, Kind.UNINITIALISED, message, *notes, buffer=name)
        return replace(finding, whole_variable=part == name and name.isidentifier()), None
