"""The allocator, against a plain model of which blocks are live."""

import itertools

import pytest
from conftest import seeded
from hypothesis import given
from hypothesis import strategies as st

from pulp_sim import Build, Target
from pulp_sim.elf.program import Program
from pulp_sim.model.target import round_up
from pulp_sim.sim.machine.chip import Chip
from pulp_sim.sim.machine.machine import Machine

CAPACITY, RED_ZONE_UNIT = 64 << 10, 256
SIZES = st.integers(0, 64) | st.integers(0, CAPACITY)
ACTIONS = st.lists(st.tuples(st.booleans(), SIZES, st.sampled_from([4, 8])), min_size=20, max_size=300)


class Heap:
    """That of L1, in a program that has no statics there."""

    def __init__(self, program):
        self.chip = Chip(Machine(program, Target()), Target())
        self.lib, self.l1 = self.chip.lib, self.chip.machine.memory.l1

    def emptied(self):
        self.lib.run_begin(self.chip.run, True, 0, 0)
        return self

    def place(self, size, alignment=4):
        block = self.chip.new("Block *", {"use": self.lib.USE_HEAP, "size": size})
        return (
            block
            if self.lib.heap_place(self.chip.state, self.l1.state, block, alignment, True, False)
            else None
        )

    def release(self, block):
        self.chip.release(0, block.address)


@pytest.fixture(scope="module")
def heap(tmp_path_factory):
    (source := tmp_path_factory.mktemp("heap") / "f.c").write_text("void f(void) {}")
    return Heap(Program(Build(source).link(8, ["f"])))


@seeded
@given(ACTIONS)
def test_blocks_fit_exactly_when_first_fit_finds_room_and_never_touch(heap, actions):
    l1, live = heap.emptied().l1, []
    for frees, size, alignment in actions:
        if frees and live:
            heap.release(live.pop(size % len(live)))
            continue
        edges = sorted((each.on_chip, each.on_chip + round_up(each.size, 8)) for each in live if each.size)
        last = CAPACITY - l1.static_size, 0
        holes = [(low[1], high[0]) for low, high in itertools.pairwise([(0, 0), *edges, last])]
        fitting = [start for start, end in holes if end - start >= round_up(size, 8)]
        block = heap.place(size, alignment)
        assert bool(block) == bool(fitting)
        if block:
            live.append(block)
            assert not size or block.on_chip == fitting[0]
            assert block.address % alignment == 0
            assert (
                l1.heap_start <= block.address - block.before <= block.address + size + block.after <= l1.end
            )
    for low, high in itertools.pairwise(sorted(live, key=lambda block: block.address)):
        assert low.address + low.size + low.after <= high.address - high.before
    near = heap.chip.machine.objects.near
    for block in live:
        assert block.before >= RED_ZONE_UNIT
        assert near(block.address - 1).address == near(block.address + block.size).address == block.address


def test_red_zones_keep_each_word_in_its_bank(heap):
    heap, packed = heap.emptied(), 0
    for size in 4, 100, 260, 5000, 12:
        assert heap.place(size).address % RED_ZONE_UNIT == packed % RED_ZONE_UNIT
        packed += size


def test_a_freed_place_is_used_again_only_when_all_others_have_been(heap):
    l1, addresses = heap.emptied().l1, []
    for _ in range(2000):
        heap.release(block := heap.place(1024))
        addresses.append(block.address)
    assert addresses.index(addresses[0], 1) == (l1.plain_end - l1.heap_start) // 3072
