"""Turns the events of the C checkers into facts."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pulp_sim.elf.types import ArrayOf, path_to
from pulp_sim.findings.facts import (
    Access,
    AccessBeforeWait,
    AccessFault,
    AccessInTransfer,
    BrokenRule,
    Facts,
    InputModified,
    Landing,
    LargeControllerStack,
    Location,
    Misaligned,
    NullLoad,
    Object,
    Overrun,
    Race,
    RepeatedStores,
    SoftDouble,
    SoftHalf,
    StackOverflow,
    UnsetRead,
    UseAfterFree,
    WildAccess,
)
from pulp_sim.findings.finding import Finding
from pulp_sim.findings.kinds import Rule
from pulp_sim.model.hardware import TENSORS, Use
from pulp_sim.model.peripherals import device_at
from pulp_sim.model.site import Site
from pulp_sim.model.target import CONTROLLER, PAGE
from pulp_sim.model.values import element
from pulp_sim.sim.machine import SOFT_HALF, Machine
from pulp_sim.sim.memory import Block
from pulp_sim.sim.observers.arena import MarkedBuffers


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


def access_fault(access: Access) -> AccessFault:
    """For an access outside L1 and L2, or a write to code."""
    if access.address < PAGE:
        return AccessFault(access, Landing.NULL)
    return AccessFault(access, Landing.DEVICE if device_at(access.address) else Landing.NO_MEMORY)


def _access(access: Any) -> Access:
    return Access(access.address, bool(access.write), access.size, bool(access.by_dma))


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

    def _finding(self, seen: Sighting, facts: Facts) -> Finding:
        return Finding(facts, self._site(seen.event), seen.event.count, seen.number)

    def _object(self, block: Block) -> Object:
        found = block.as_object(functools.partial(site_of, self._machine))
        if block.use is Use.STATIC and isinstance(kind := self._program.static_type(block.name), ArrayOf):
            while isinstance(kind.element, ArrayOf):
                kind = kind.element
            return found._replace(item_size=kind.element.size or 1)
        return found

    def _location(self, seen: Sighting) -> Location:
        address, block = seen.event.address, seen.block
        if (
            block is None
            or not block.address - block.before * (block.use is Use.STACK) <= address < block.end
        ):
            return Location(address)
        at, offset = Location(address, self._object(block), block.name), address - block.address
        if block.use is Use.STACK:
            for frame in seen.event.chain.frames[0 : seen.event.chain.depth]:
                in_frame = frame.sp <= address < frame.cfa
                if in_frame and (path := self._program.local_at(address, frame.pc, frame.sp, frame.cfa)):
                    return at._replace(name=path.partition(".")[0].partition("[")[0], path=path)
            return at._replace(path=block.name)
        if block.use is Use.STATIC:
            return at._replace(path=path_to(block.name, self._program.static_type(block.name), offset))
        if block.use in TENSORS:
            return at._replace(
                path=element(block.name, np.unravel_index(offset // block.item_size, block.shape))
            )
        return at

    def describe(self, seen: Sighting, stack_peaks: Mapping[int, int]) -> Finding:
        return self._finding(seen, self._facts(seen, stack_peaks))

    def _facts(self, seen: Sighting, stack_peaks: Mapping[int, int]) -> Facts:
        lib, event, program = self._lib, seen.event, self._program
        if event.type in (lib.EVENT_BOUNDS, lib.EVENT_MARKED, lib.EVENT_WALK):
            return self._bounds(seen)
        if event.type == lib.EVENT_STACK:
            caller = event.other.pc
            recurses = caller and program.function_at(caller) == program.function_at(event.access.pc)
            recursion = program.frames(caller)[0] if recurses else None
            return StackOverflow(stack_peaks[event.access.core], seen.stack_size, recursion)
        if event.type == lib.EVENT_LARGE_STACK:
            return LargeControllerStack(stack_peaks[CONTROLLER])
        if event.type == lib.EVENT_SOFT_FLOAT:
            half = next((n for n in SOFT_HALF if program.image.addresses.get(n) == event.address), None)
            return SoftHalf(half) if half else SoftDouble(program.function_at(event.address))
        if event.type == lib.EVENT_LOOP:
            rule = next(each for each in Rule if getattr(lib, each.name, None) == event.rule)
            return BrokenRule(rule, loop_end=next(iter(program.user_frames([event.address])), None))
        access, at = _access(event.access), self._location(seen)
        if event.type == lib.EVENT_MISALIGNED:
            return Misaligned(access, at)
        if event.type == lib.EVENT_DMA:
            place, is_target = seen.transfer or (None, False)
            return AccessInTransfer(access, at, site_of(self._machine, place) if place else None, is_target)
        other = site_of(self._machine, Place(event.other.core, [event.other.pc]))
        if event.type == lib.EVENT_REPEATED_STORE:
            return RepeatedStores(access, at, other)
        return (AccessBeforeWait if event.before_wait else Race)(access, at, _access(event.other), other)

    def _bounds(self, seen: Sighting) -> Facts:
        event, block, access = seen.event, seen.block, _access(seen.event.access)
        region, wild = self._machine.memory.region_of(event.address), access._replace(address=event.address)
        is_unguarded = self._machine.state.is_sdk and not (block and block.before)
        if region and is_unguarded and event.address >= region.base + region.capacity:
            return WildAccess(wild, Landing[f"PAST_{region.name}"])
        inside = block is not None and block.address <= event.address < block.end
        if block is None or (
            not inside and event.type == self._lib.EVENT_BOUNDS and self._is_constant(event.address)
        ):
            return WildAccess(wild, Landing.CONSTANT if access.write else Landing.NO_OBJECT)
        if inside:
            at = self._location(seen)._replace(name=block.name)
            return UseAfterFree(access, at) if block.freed_at else InputModified(access, at)
        return Overrun(access, Location(event.address, self._object(block), block.name), seen.neighbour)

    def _is_constant(self, address: int) -> bool:
        image = self._program.image
        if image.sdk:
            return any(start <= address < end for start, end in image.sdk.constants)
        if any(zone.address <= address < zone.address + zone.size for zone in image.red_zones):
            return False
        return self._machine.holds_code(address) or any(
            s.address <= address < s.address + s.size for s in image.data
        )

    def is_element(self, seen: Sighting) -> bool:
        in_a_block = seen.block is not None and seen.block.use in (Use.HEAP, Use.MARKED)
        return in_a_block or (self._location(seen).path or "").endswith("]")

    def describe_undefined(self, seen: Sighting) -> tuple[Finding, Finding | None]:
        """What to report if the loaded value matters, and if it does not."""
        event, access = seen.event, _access(seen.event.access)
        if event.address < PAGE:
            used = WildAccess(access._replace(address=event.address), Landing.NULL)
            return self._finding(seen, used), self._finding(seen, NullLoad(event.address, is_unused=True))
        use = site_of(self._machine, Place(event.access.core, [event.used_at]))
        is_elsewhere = self._machine.holds_code(event.used_at) and use.line != self._site(event).line
        used_at = use.frames[0] if is_elsewhere and use.frames else None
        return self._finding(seen, UnsetRead(access, self._location(seen), used_at)), None
