"""The memory map: where each level of a target's memory has its code, its statics and its blocks."""

import mmap
from typing import Any

import numpy as np

from pulp_sim.elf.image import Image
from pulp_sim.model.target import PAGE, PERIPHERALS, MemoryLevel, Target, round_up
from pulp_sim.support.errors import DoesNotFit

TEST_AND_SET = 1 << 20  # the bit of an L1 address
_LARGEST_WITH_ALIAS = 320 << 10  # a larger L1 needs those addresses for its red zones


class Region:
    """One level of memory, as `Level` in native/core/objects.h describes it.

    The addresses of the test-and-set alias lie between the blocks with red zones and those without.
    """

    state: Any  # that Level, once a machine has it

    def __init__(self, level: MemoryLevel, image: Image, offset: int) -> None:
        self.name, self.base, self.offset = level.name, level.base, offset
        base, sdk = level.base, image.sdk
        self.capacity = capacity = max(level.size, sdk.l1_size if sdk and level.is_local else 0)
        self.segments = [each for each in image.data if level.spans(each.address)]
        code_end = base + (len(image.code) if level.holds_code and not sdk else 0)
        statics_end = max([code_end, *(s.address + s.size for s in self.segments)])
        self.data_start = round_up(code_end, PAGE)
        self.heap_start = round_up(max(statics_end, base + 1), PAGE)
        red = sum(zone.size for zone in image.red_zones if base <= zone.address < self.heap_start)
        own = code_end - base + sum(segment.size for segment in self.segments) - red
        self.static_size = statics_end - base if sdk else own
        if self.static_size > capacity:
            raise self.too_small("the program needs", self.static_size)
        self.end = round_up(self.heap_start + (2 << 20) + 4 * capacity, PAGE)
        has_alias = level.is_local and max(capacity, self.heap_start - base - capacity) <= _LARGEST_WITH_ALIAS
        self.alias_bit, unguarded = TEST_AND_SET * has_alias, round_up(2 * capacity, PAGE)
        if sdk and level.is_local:
            self.end = min(self.end, base + PERIPHERALS)
            self.unguarded_start = max(self.heap_start, self.end - self.alias_bit - unguarded)
        else:
            self.end = base + 2 * TEST_AND_SET + unguarded if has_alias else self.end
            self.unguarded_start = self.end - unguarded
        self.plain_end = base + TEST_AND_SET if has_alias else self.end  # no alias lies below it
        self.guarded_end = min(self.unguarded_start, self.plain_end)

    def holds(self, address: int, size: int) -> bool:
        meets_alias = self.plain_end - size < address < self.plain_end + self.alias_bit
        return self.base <= address <= self.end - size and not meets_alias

    def too_small(self, what: str, needed: int) -> DoesNotFit:
        advice = f"raise --{self.name.lower()} to {round_up(needed, 1024) >> 10}K or more"
        return DoesNotFit(f"{what} {needed:,} bytes of {self.name}, which has {self.capacity:,}; {advice}")


def zeroed_pages(size: int) -> mmap.mmap:
    """They take no memory until they are used. They are private, or a forked worker would share them."""
    return mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)


class Memory:
    """The page at address 0 and then each level, with a program loaded."""

    def __init__(self, image: Image, target: Target) -> None:
        self.regions: list[Region] = []
        self.size = PAGE
        for level in target.memories:
            self.regions.append(region := Region(level, image, self.size))
            self.size += region.end - region.base
        self.l1, self.l2 = self.regions
        self.bytes = zeroed_pages(self.size)
        self.array = np.frombuffer(self.bytes, np.uint8)
        self.write(self.l2.base, image.code)
        for segment in image.data:
            self.write(segment.address, segment.content)

    def region_of(self, address: int, size: int = 1) -> Region | None:
        return next((region for region in self.regions if region.holds(address, size)), None)

    def allows(self, address: int, size: int, *, write: bool) -> bool:
        """Whether a core could make this access without being stopped."""
        region = self.region_of(address, size)
        if write:
            return region is not None and address >= region.data_start
        return region is not None or address + size <= PAGE

    def offset(self, address: int) -> int:
        region = self.l1 if address < self.l2.base else self.l2
        return address if address < PAGE else address - region.base + region.offset

    def read(self, address: int, size: int) -> bytes:
        start = self.offset(address)
        return self.bytes[start : start + size]

    def write(self, address: int, content: bytes) -> None:
        start = self.offset(address)
        self.bytes[start : start + len(content)] = content
