import itertools

from conftest import seeded
from hypothesis import given
from hypothesis import strategies as st

from pulp_sim.cases.boundaries import all_pairs
from pulp_sim.fuzz.shrink import size_of, smallest_point

LENGTHS = (400,) * 4
points = st.tuples(*[st.integers(0, 199)] * 4)


@seeded
@given(points, points)
def test_a_fault_with_thresholds_shrinks_to_them(lowest, above):
    start = tuple(map(sum, zip(lowest, above, strict=True)))
    assert smallest_point(start, LENGTHS, lambda point: all(map(int.__ge__, point, lowest)), 0) == lowest


@seeded
@given(points, st.integers(2, 7))
def test_the_result_fails_is_no_larger_and_keeps_a_remainder(start, modulus):
    def fails(point):
        return (point[0] * point[1] - start[0] * start[1]) % modulus == 0

    best = smallest_point(start, LENGTHS, fails, 0)
    assert fails(best) and size_of(best) <= size_of(start) and best[2:] == (0, 0)


def test_sizes_that_must_stay_equal_go_down_together():
    assert smallest_point((90, 90, 7, 0), LENGTHS, lambda p: p[0] == p[1] >= 5, 0) == (5, 5, 0, 0)


def test_spare_runs_get_out_of_a_local_minimum():
    fails = {(9, 0, 0, 0), (0, 0, 2, 0)}.__contains__
    assert [smallest_point((9, 0, 0, 0), LENGTHS, fails, runs) for runs in (0, 30)] == [
        (9, 0, 0, 0),
        (0, 0, 2, 0),
    ]


@seeded
@given(st.lists(st.integers(1, 4), min_size=2, max_size=6))
def test_the_boundary_rows_hold_every_pair_of_conditions(counts):
    rows = list(all_pairs([range(count) for count in counts]))
    for one, other in itertools.combinations(range(len(counts)), 2):
        assert len({(row[one], row[other]) for row in rows}) == counts[one] * counts[other]
