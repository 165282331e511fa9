"""The comparison of an output with its expected values."""

import numpy as np

from pulp_sim.numerics.expected import Expected


def test_data_movement_is_compared_bit_for_bit():
    assert Expected(np.zeros(1), None).mismatch(np.float32([-0.0]))
    assert not Expected(np.zeros(1), 0.0).mismatch(np.float32([-0.0]))
    assert Expected(np.ones(1), np.inf).mismatch(np.float32([np.nan]))


def test_a_bound_is_computed_once_and_only_for_an_output_that_differs():
    calls = []
    expected = Expected(np.ones(2), lambda: calls.append(1) or 0.25)
    assert not expected.mismatch(np.float32([1, 1]))
    assert not calls
    assert not expected.mismatch(np.float32([1, 1.25]))
    assert expected.mismatch(np.float32([1, 1.5])).bound == 0.25
    assert len(calls) == 1


def test_an_infinity_is_wrong_even_if_the_model_gives_it():
    assert Expected(np.array([np.inf]), lambda: np.inf).mismatch(np.float32([np.inf]))
