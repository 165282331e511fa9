"""The kinds of test data."""

import hashlib

import numpy as np
import pytest

from pulp_sim.model.case import DATA_KINDS
from pulp_sim.numerics.data import distinct_data, exact_data, real_data
from pulp_sim.ops.registry import all_ops

FLOAT = np.dtype("f4")
RELEASED = {
    "exact": "ade8fd451fb5",
    "real": "0afff0aa133b",
    "normal": "7f816fb64cc8",
    "zeros": "7777601c38cd",
    "ties": "f57758e046a8",
    "one-sign": "fd4a28dc988f",
    "offset": "d895d37fd95d",
    "outlier": "8fad30dd6425",
}


def test_data_is_as_the_rule_says():
    whole = exact_data("key", (5000,), FLOAT, terms=1 << 20)
    assert set(whole) == {-4, -3, -2, -1, 1, 2, 3, 4}
    real = real_data("key", (5000,), FLOAT)
    assert ((np.abs(real) >= 1) & (np.abs(real) < 2)).all()
    assert 2300 < (real < 0).sum() < 2700
    for is_whole in (True, False):
        assert len(set(np.abs(distinct_data("key", (5000,), FLOAT, is_whole)))) == 5000


@pytest.mark.parametrize("kind", DATA_KINDS)
def test_a_saved_case_gets_the_data_that_it_was_saved_with(kind):
    op, digest = all_ops()["matmul"], hashlib.sha256()
    for dtype in "float32", "float16", "bfloat16":
        params = op.parse({"n": 5, "k": 9, "m": 3, "dtype": dtype})
        for seed in range(24):
            for values in op.inputs(params, "forward", kind, seed).values():
                digest.update(values.tobytes())
    assert digest.hexdigest()[:12] == RELEASED[kind]
