"""L1 and L2: the program's statics, then named blocks between red zones."""

import bisect
import mmap
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pulp_sim.elf.image import Image
from pulp_sim.findings.facts import Object
from pulp_sim.model.hardware import TENSORS, Use
from pulp_sim.model.site import Site
from pulp_sim.model.target import L1_BASE, L2_BASE, PAGE, PERIPHERALS, Target, round_up
from pulp_sim.model.values import POISON, Shape
from pulp_sim.sim.first_fit import FirstFit
from pulp_sim.support.errors import DoesNotFit, Error

# A multiple of this keeps every word in the bank that it would have without red zones.
RED_ZONE_UNIT = 256
_LARGEST_RED_ZONE = 16 << 10
# A stack may overflow this far before the run has to stop.
STACK_SLACK = 8 << 10
HEAP_UNIT = 8  # the SDK sizes and aligns blocks in these
_BLOCKS_SEARCHED = 64
TEST_AND_SET = 1 << 20  # the bit of an L1 address
_LARGEST_L1_WITH_ALIAS = 320 << 10  # a larger one needs those addresses for its red zones
_POISON_BYTES = POISON.to_bytes(4, "little")


@dataclass(slots=True)
class Block:
    name: str
    use: Use
    size: int
    shape: Shape = ()
    item_size: int = 1
    address: int = 0
    before: int = 0  # bytes of red zone
    after: int = 0
    allocated_at: Any = None
    freed_at: Any = None
    on_chip: int | None = None  # its offset in the heap as the SDK would lay it out
    counted: int = 0  # the bytes that it takes there

    @property
    def end(self) -> int:
        return self.address + self.size

    def as_object(self, site_of: Callable[[Any], Site]) -> Object:
        """As a finding keeps it. `site_of` looks up the lines of a place."""
        history = (place and site_of(place) for place in (self.allocated_at, self.freed_at))
        return Object(
            self.name, self.use, self.address, self.size, self.item_size * (self.use in TENSORS), *history
        )

    @property
    def footprint(self) -> int:
        return round_up(self.size, HEAP_UNIT if self.use is Use.HEAP else 4)


class Region:
    """One level of memory. Its window is wider than the memory, since red zones do not count.

    The statics come first, and then the blocks between their red zones. A block that finds no room there goes
    after them, to a place that follows from its offset on the chip and so is always free. The addresses
    of L1's test-and-set alias lie between these two parts, and hold nothing.
    """

    def __init__(self, name: str, base: int, capacity: int, image: Image, offset: int) -> None:
        self.name, self.base, self.capacity, self.offset = name, base, capacity, offset
        self.segments = [s for s in image.data if (s.address < L2_BASE) == (base < L2_BASE)]
        code_end = base + (len(image.code) if base == L2_BASE and not image.sdk else 0)
        statics_end = max([code_end, *(s.address + s.size for s in self.segments)])
        self.data_start = round_up(code_end, PAGE)
        self.heap_start = round_up(max(statics_end, base + 1), PAGE)
        red = sum(zone.size for zone in image.red_zones if base <= zone.address < self.heap_start)
        self.static_size = code_end - base + sum(segment.size for segment in self.segments) - red
        if image.sdk:
            self.static_size = statics_end - base
        if self.static_size > capacity:
            raise self.too_small("the program needs", self.static_size)
        self.end = round_up(self.heap_start + (2 << 20) + 4 * capacity, PAGE)
        has_alias = (
            base == L1_BASE and max(capacity, self.heap_start - base - capacity) <= _LARGEST_L1_WITH_ALIAS
        )
        self.alias_bit, unguarded = TEST_AND_SET * has_alias, round_up(2 * capacity, PAGE)
        if image.sdk and base == L1_BASE:
            self.end = min(self.end, L1_BASE + PERIPHERALS)
            self._unguarded_start = max(self.heap_start, self.end - self.alias_bit - unguarded)
        else:
            self.end = base + 2 * TEST_AND_SET + unguarded if has_alias else self.end
            self._unguarded_start = self.end - unguarded
        self.plain_end = base + TEST_AND_SET if has_alias else self.end  # no alias lies below it
        self._guarded_end = min(self._unguarded_start, self.plain_end)
        self.statics = [
            Block(re.sub(r"\.\d+$", "", name), Use.STATIC, size, address=address)
            for address, size, name in image.objects
            if base <= address < self.heap_start and size
        ]
        self.blocks_searched = 0  # for free space, ever
        self.blocks: list[Block] = []  # by address; freed ones stay until their place is taken
        self.clear()

    def clear(self) -> None:
        self.blocks.clear()
        self.used = self.peak = self.static_size
        self._cursor = self.high_water = self.heap_start
        self._on_chip = FirstFit(self.capacity - self.static_size)

    def has_hole(self, size: int) -> bool:
        """Whether the SDK's allocator would find room for one block of this size."""
        if (offset := self._on_chip.take(size)) is not None:
            self._on_chip.give_back(offset, size)
        return offset is not None and self.used + size <= self.capacity

    def too_small(self, what: str, needed: int) -> DoesNotFit:
        advice = f"raise --{self.name.lower()} to {round_up(needed, 1024) >> 10}K or more"
        return DoesNotFit(f"{what} {needed:,} bytes of {self.name}, which has {self.capacity:,}; {advice}")

    def place(self, block: Block, *, counts: bool = True) -> bool:
        """Give the block an address, unless it would not fit on the chip. Freed places come round last."""
        size = block.footprint * counts
        if self.used + size > self.capacity:
            return False
        block.on_chip = self._on_chip.take(size)
        if block.on_chip is None and block.use is Use.HEAP:
            return False
        zone = min(_LARGEST_RED_ZONE, round_up(block.size, RED_ZONE_UNIT))
        block.after = max(zone, RED_ZONE_UNIT if block.use is Use.HEAP else 4 * RED_ZONE_UNIT)
        block.before = block.after + (STACK_SLACK if block.use is Use.STACK else 0)
        if not self._fit_guarded(block):
            block.before = block.after = 0  # better unguarded than refused
            if block.on_chip is None or not self._fit(
                block, self._unguarded_start + 2 * block.on_chip, self.end
            ):
                raise Error(f"{self.name} holds more blocks than pulp-sim can track")
        self._count(block, size)
        return True

    def adopt(self, block: Block) -> None:
        """Take in a block that the SDK's allocator has placed."""
        first = bisect.bisect_right(self.blocks, block.address, key=lambda other: other.end)
        last = bisect.bisect_left(self.blocks, block.end, first, key=lambda other: other.address)
        self.blocks[first:last] = [block]
        self._count(block, block.footprint)

    def _count(self, block: Block, size: int) -> None:
        block.counted = size
        self.used += size
        self.peak = max(self.peak, self.used)
        self.high_water = max(self.high_water, round_up(block.end + block.after, 4))

    def _fit_guarded(self, block: Block) -> bool:
        for start in self._cursor, self.heap_start:
            if self._fit(block, start, self._guarded_end):
                self._cursor = round_up(block.end + block.after, 4)
                return True
        return False

    def _fit(self, block: Block, start: int, limit: int) -> bool:
        alignment = 16 if block.use is Use.STACK else 8 if block.item_size > 4 else 4
        first = last = len(self.blocks)
        if start < self.high_water:  # otherwise it goes after every block, as nearly all do
            first = last = bisect.bisect_right(self.blocks, start, key=lambda other: other.end + other.after)
        passed = 0
        while passed < _BLOCKS_SEARCHED or block.on_chip is None:
            block.address = round_up(start + block.before, alignment)
            end = round_up(block.address + block.size + block.after, 4)
            if end > limit:
                break
            if last == len(self.blocks) or self.blocks[last].address - self.blocks[last].before >= end:
                self.blocks[first:last] = [block]
                return True
            other, last = self.blocks[last], last + 1
            self.blocks_searched += 1
            if other.freed_at is None:
                start, first, passed = round_up(other.end + other.after, 4), last, passed + 1
        return False

    def release(self, block: Block, site: Any) -> None:
        block.freed_at = site
        self.used -= block.counted
        if block.on_chip is not None:
            self._on_chip.give_back(block.on_chip, block.counted)

    def split(self, block: Block, kept: int) -> Block:
        """Cut a heap block short. Returns the rest, as a block of its own."""
        tail = replace(block, address=block.address + kept, size=block.size - kept, before=0)
        tail.counted, tail.on_chip = (
            block.counted - kept,
            None if block.on_chip is None else block.on_chip + kept,
        )
        block.size, block.counted, block.after = kept, kept, 0
        bisect.insort(self.blocks, tail, key=lambda each: each.address)
        return tail

    def nearest(self, address: int) -> Block | None:
        """The block that holds the address, or else the closest."""
        lists = [self.statics] if address < self.heap_start and self.statics else [self.blocks]
        if self.blocks and self.blocks[0].address < self.heap_start:  # the SDK has a heap among its statics
            lists = [self.statics, self.blocks]
        near: list[Block] = []
        for blocks in lists:
            position = bisect.bisect_right(blocks, address, key=lambda block: block.address)
            near += blocks[max(0, position - 1) : position + 1]

        def distance(block: Block) -> tuple[bool, int]:
            in_its_zone = block.address - block.before <= address < block.end + block.after
            return not in_its_zone, max(block.address - address, address - block.end + 1)

        return min(near, key=distance, default=None)


class Memory:
    def __init__(self, image: Image, target: Target) -> None:
        self.l1 = Region("L1", L1_BASE, max(target.l1, image.sdk.l1_size if image.sdk else 0), image, PAGE)
        self.l2 = Region("L2", L2_BASE, target.l2, image, PAGE + self.l1.end - L1_BASE)
        self.regions = self.l1, self.l2
        self.size = self.l2.offset + self.l2.end - L2_BASE
        # Private, or a forked worker would share it.
        self.bytes = mmap.mmap(-1, self.size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        self.array = np.frombuffer(self.bytes, np.uint8)
        self.write(L2_BASE, image.code)
        self.strayed = False  # the guest may have written anywhere

    def reset(self) -> None:
        """Leave nothing of the last run."""
        for region in self.regions:
            start, end = region.data_start, region.end if self.strayed else region.high_water
            self.array[self.offset(start) : self.offset(start) + end - start] = 0
            for segment in region.segments:
                self.write(segment.address, segment.content)
            region.clear()
        self.array[:PAGE] = 0
        self.strayed = False

    def heap_blocks(self) -> list[Block]:
        """Those that the program has allocated and not freed."""
        return [b for region in self.regions for b in region.blocks if b.use is Use.HEAP and not b.freed_at]

    def statics_changed(self) -> bool:
        return any(
            self.read(segment.address, segment.size) != segment.content.ljust(segment.size, b"\0")
            for region in self.regions
            for segment in region.segments
            if segment.writable
        )

    def region_of(self, address: int, size: int = 1) -> Region | None:
        region = self.l1 if address < L2_BASE else self.l2
        is_inside = region.base <= address <= region.end - size
        meets_alias = region.plain_end - size < address < region.plain_end + region.alias_bit
        return region if is_inside and not meets_alias else None

    def allows(self, address: int, size: int, *, write: bool) -> bool:
        """Whether a core could make this access without being stopped."""
        region = self.region_of(address, size)
        if write:
            return region is not None and address >= region.data_start
        return region is not None or address + size <= PAGE

    def offset(self, address: int) -> int:
        region = self.l1 if address < L2_BASE else self.l2
        return address if address < PAGE else address - region.base + region.offset

    def read(self, address: int, size: int) -> bytes:
        start = self.offset(address)
        return self.bytes[start : start + size]

    def write(self, address: int, content: bytes) -> None:
        start = self.offset(address)
        self.bytes[start : start + len(content)] = content

    def allocate(self, region: Region, block: Block, *, counts: bool = True) -> bool:
        if not region.place(block, counts=counts):
            return False
        start = block.address - block.before
        self.write(start, _POISON_BYTES * (-((start - block.end - block.after) // 4)))
        return True

    def nearest(self, address: int) -> Block | None:
        region = self.region_of(address)
        return region.nearest(address) if region else None
