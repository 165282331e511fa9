"""However long its sums are, exact data fails a 16-bit kernel that writes only zeros."""

import numpy as np
import pytest

from pulp_sim import check_kernel
from pulp_sim.ops.registry import assignments, find_op

LONG = [
    "linear cin=128 cout=4",
    "linear cin=4 cout=4096",
    "conv2d cin=2 cout=5 h=40 w=40 k=2",
    "softmax rows=2 n=2000",
    "layernorm rows=2 n=2000",
    "layernorm rows=2000 n=4",
    "rmsnorm rows=300 n=64",
    "batchnorm batch=4 c=2 h=20 w=20",
    "batchnorm batch=8 c=2 h=4 w=4",
    "batchnorm batch=512 c=2 h=1 w=1",
    "instancenorm c=2 h=40 w=40",
    "instancenorm c=2 h=8 w=8",
    "attention n=16 d=16",
    "attention n=32 d=8",
    "attention n=200 d=8",
    "attention n=64 d=32 heads=2",
    "attention n=8 d=256",
    "avgpool c=2 h=40 w=40 k=40",
]


@pytest.mark.parametrize("words", LONG)
def test_zeros_are_wrong(words):
    name, *shape = words.split()
    op = find_op(name)
    params = op.parse({**assignments(shape), "dtype": "bfloat16"})
    for step in op.steps:
        seeds = range(min(4, op.exact_rounds(params, step)))
        rounds = [op.expected(params, step, op.inputs(params, step, "exact", seed)) for seed in seeds]
        for output, first in rounds[0].items():
            zeros = np.zeros(first.values.shape, op.dtype(params))
            assert any(each[output].mismatch(zeros) for each in rounds), (step, output)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize(
    "words", ["attention n=40 d=8 heads=2", "batchnorm batch=4 c=2 h=5 w=5", "layernorm rows=90 n=4"]
)
def test_a_right_kernel_passes_on_that_data(words, dtype):
    name, *shape = words.split()
    check_kernel(name, data="exact", isa="xgap9", dtype=dtype, **assignments(shape)).assert_ok()
