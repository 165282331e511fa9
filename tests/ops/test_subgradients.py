"""At a tie or a kink every subgradient is right, and nothing else is."""

import numpy as np
import pytest

from pulp_sim.ops.registry import find_op
from pulp_sim.ops.window import patches, scatter


def is_right(op, params, inputs, dx):
    return not op.expected(params, "input_grad", inputs)["dx"].mismatch(np.float32(dx))


@pytest.mark.parametrize(
    ("name", "dx", "ok"),
    [("relu", value, 0 >= value >= -2) for value in (0.1, 0, -0.5, -1, -2, -2.1, np.nan)]
    + [("leaky_relu", value, -0.02 >= value >= -2) for value in (0, -0.02, -1.01, -2, -2.1)],
)
def test_at_a_kink(name, dx, ok):
    op, inputs = find_op(name), {"x": np.float32([0]), "dy": np.float32([-2])}
    assert is_right(op, op.parse({"n": 1}), inputs, [dx]) == ok


@pytest.mark.parametrize("seed", range(8))
def test_overlapping_windows_may_share_their_gradients_in_any_way(seed):
    op, random = find_op("maxpool"), np.random.default_rng(seed)
    p = op.parse({"c": 1, "h": 7, "w": 6, "k": 3, "stride": (1, 1 + seed % 2), "pad": seed % 3})
    x = np.float32(random.integers(0, 2, (1, 7, 6)))
    inputs = {"x": x, "dy": np.float32(random.normal(size=op.tensors(p)["dy"]))}
    windows = patches(p, x, -np.inf)
    weights = (windows == windows.max((3, 4), keepdims=True)) * random.random(windows.shape) ** 4
    dx = scatter(p, weights / weights.sum((3, 4), keepdims=True) * inputs["dy"][..., None, None])
    assert is_right(op, p, inputs, dx)
    one, other = np.flatnonzero(x)[[0, -1]]
    dx.flat[one] += 50  # the total stays, but no window has that much to give
    dx.flat[other] -= 50
    assert not is_right(op, p, inputs, dx)


def test_a_share_cannot_have_the_other_sign():
    op, inputs = find_op("maxpool"), {"x": np.zeros((1, 1, 2), np.float32), "dy": np.float32([[[1]]])}
    p = op.parse({"c": 1, "h": 1, "w": 2, "k": (1, 2)})
    assert is_right(op, p, inputs, [[[0.25, 0.75]]]) and not is_right(op, p, inputs, [[[-0.01, 1.01]]])
