"""L1 and L2: the program's statics, then named blocks between red zones."""

import bisect
import mmap
import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from pulp_sim.elf.image import Image
from pulp_sim.model.numerics import POISON, Shape
from pulp_sim.model.target import L1_BASE, L2_BASE, PAGE, Target, round_up
from pulp_sim.support.errors import DoesNotFit, Error

# A multiple of this keeps every word in the bank that it would have without red zones.
RED_ZONE_UNIT = 256
_LARGEST_RED_ZONE = 16 << 10
# A stack may overflow this far before the run has to stop.
STACK_SLACK = 8 << 10
_POISON_BYTES = POISON.to_bytes(4, "little")


class Use(StrEnum):
    INPUT = "input"
    TENSOR = "tensor"
    OUTPUT = "output"
    STRUCT = "struct"
    HEAP = "heap"
    STACK = "stack"
    STATIC = "static"
    MARKED = "marked"  # a buffer inside an arena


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

    @property
    def end(self) -> int:
        return self.address + self.size


class Region:
    """One level of memory. Its window is wider than the memory, since red zones do not count."""

    def __init__(self, name: str, base: int, capacity: int, image: Image, offset: int) -> None:
        self.name, self.base, self.capacity, self.offset = name, base, capacity, offset
        self.segments = [s for s in image.data if (s.address < L2_BASE) == (base < L2_BASE)]
        code_end = base + (len(image.code) if base == L2_BASE else 0)
        self.data_start = round_up(code_end, PAGE)
        self.heap_start = round_up(max([code_end, *(s.address + s.size for s in self.segments)]), PAGE)
        red = sum(zone.size for zone in image.red_zones if base <= zone.address < self.heap_start)
        self.static_size = code_end - base + sum(segment.size for segment in self.segments) - red
        if self.static_size > capacity:
            raise self.too_small("the program needs", self.static_size)
        self.end = round_up(self.heap_start + (2 << 20) + 2 * capacity, PAGE)
        self.statics = [
            Block(re.sub(r"\.\d+$", "", name), Use.STATIC, size, address=address)
            for address, size, name in image.objects
            if base <= address < self.heap_start and size
        ]
        self.blocks_searched = 0  # for free space, ever
        self.blocks: list[Block] = []  # by address; freed ones stay until their place is taken
        self.used = self.peak = self.static_size
        self.cursor = self.high_water = self.heap_start

    def too_small(self, what: str, needed: int) -> DoesNotFit:
        advice = f"raise --{self.name.lower()} to {round_up(needed, 1024) >> 10}K or more"
        return DoesNotFit(f"{what} {needed:,} bytes of {self.name}, which has {self.capacity:,}; {advice}")

    def place(self, block: Block) -> bool:
        """Give the block an address, unless the memory is full. Freed ones come round last."""
        size = round_up(block.size, 4)
        if self.used + size > self.capacity:
            return False
        zone = min(_LARGEST_RED_ZONE, round_up(size, RED_ZONE_UNIT))
        block.after = max(zone, RED_ZONE_UNIT if block.use is Use.HEAP else 4 * RED_ZONE_UNIT)
        block.before = block.after + (STACK_SLACK if block.use is Use.STACK else 0)
        alignment = 16 if block.use is Use.STACK else 8 if block.item_size > 4 else 4
        if not (self._fit(block, self.cursor, alignment) or self._fit(block, self.heap_start, alignment)):
            block.before = block.after = 0  # very many tiny blocks: better unguarded than refused
            if not self._fit(block, self.heap_start, alignment):
                raise Error(f"{self.name} holds more blocks than pulp-sim can track")
        self.used += size
        self.peak = max(self.peak, self.used)
        self.high_water = max(self.high_water, self.cursor)
        return True

    def _fit(self, block: Block, start: int, alignment: int) -> bool:
        first = last = len(self.blocks)
        if start < self.high_water:  # otherwise it goes after every block, as nearly all do
            first = last = bisect.bisect_right(self.blocks, start, key=lambda other: other.end + other.after)
        while True:
            block.address = round_up(start + block.before, alignment)
            end = round_up(block.address + block.size + block.after, 4)
            if end > self.end:
                return False
            if last == len(self.blocks) or self.blocks[last].address - self.blocks[last].before >= end:
                self.blocks[first:last], self.cursor = [block], end
                return True
            other, last = self.blocks[last], last + 1
            self.blocks_searched += 1
            if other.freed_at is None:
                start, first = round_up(other.end + other.after, 4), last

    def release(self, block: Block, site: Any) -> None:
        block.freed_at = site
        self.used -= round_up(block.size, 4)

    def nearest(self, address: int) -> Block | None:
        """The block that holds the address, or else the closest."""
        blocks = self.statics if address < self.heap_start and self.statics else self.blocks
        position = bisect.bisect_right(blocks, address, key=lambda block: block.address)

        def distance(block: Block) -> tuple[bool, int]:
            in_its_zone = block.address - block.before <= address < block.end + block.after
            return not in_its_zone, max(block.address - address, address - block.end + 1)

        return min(blocks[max(0, position - 1) : position + 1], key=distance, default=None)


class Memory:
    def __init__(self, image: Image, target: Target) -> None:
        self.l1 = Region("L1", L1_BASE, target.l1, image, PAGE)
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
            region.blocks.clear()
            region.used = region.peak = region.static_size
            region.cursor = region.high_water = region.heap_start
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
        return region if region.base <= address <= region.end - size else None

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

    def allocate(self, region: Region, block: Block) -> bool:
        if not region.place(block):
            return False
        start = block.address - block.before
        self.write(start, _POISON_BYTES * ((region.cursor - start) // 4))
        return True

    def nearest(self, address: int) -> Block | None:
        region = self.region_of(address)
        return region.nearest(address) if region else None
