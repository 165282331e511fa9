"""The allocator, against a plain model of which blocks are live."""

import itertools
from types import SimpleNamespace

from conftest import seeded
from hypothesis import given
from hypothesis import strategies as st

from pulp_sim.model.hardware import Use
from pulp_sim.model.target import L1_BASE, round_up
from pulp_sim.sim.memory import RED_ZONE_UNIT, Block, Region

CAPACITY = 64 << 10
EMPTY_PROGRAM = SimpleNamespace(data=[], code=b"", red_zones=[], objects=[], sdk=None)
SIZES = st.integers(0, 64) | st.integers(0, CAPACITY)
ACTIONS = st.lists(st.tuples(st.booleans(), SIZES, st.sampled_from([4, 8])), min_size=20, max_size=300)


def region():
    return Region("L1", L1_BASE, CAPACITY, EMPTY_PROGRAM, 0)


@seeded
@given(ACTIONS)
def test_blocks_fit_exactly_when_first_fit_finds_room_and_never_touch(actions):
    l1, live = region(), []
    for frees, size, item_size in actions:
        if frees and live:
            l1.release(live.pop(size % len(live)), "here")
            continue
        edges = sorted((each.on_chip, each.on_chip + round_up(each.size, 8)) for each in live if each.size)
        holes = [(low[1], high[0]) for low, high in itertools.pairwise([(0, 0), *edges, (CAPACITY, 0)])]
        fitting = [start for start, end in holes if end - start >= round_up(size, 8)]
        has_room = bool(fitting)
        block = Block("block", Use.HEAP, size, item_size=item_size)
        assert l1.place(block) == has_room
        if has_room:
            live.append(block)
            assert not size or block.on_chip == fitting[0]
            assert block.address % item_size == 0
            assert l1.heap_start <= block.address - block.before <= block.end + block.after <= l1.end
    for low, high in itertools.pairwise(sorted(live, key=lambda block: block.address)):
        assert low.end + low.after <= high.address - high.before
    for block in live:
        assert block.before >= RED_ZONE_UNIT
        assert l1.nearest(block.address - 1) is l1.nearest(block.end) is block


def test_red_zones_keep_each_word_in_its_bank():
    l1, packed = region(), 0
    for size in 4, 100, 260, 5000, 12:
        l1.place(block := Block("block", Use.HEAP, size))
        assert block.address % RED_ZONE_UNIT == packed % RED_ZONE_UNIT
        packed += size


def test_a_freed_place_is_used_again_only_when_all_others_have_been():
    l1, addresses = region(), []
    for _ in range(2000):
        l1.place(block := Block("block", Use.HEAP, 1024))
        l1.release(block, "here")
        addresses.append(block.address)
    assert addresses.index(addresses[0], 1) == (l1.plain_end - l1.heap_start) // 3072
