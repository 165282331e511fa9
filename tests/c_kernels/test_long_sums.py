"""Long sums in 16 bits. Their bound is too wide to show a sum that stops growing, so this measures them."""

import numpy as np
import pytest

from pulp_sim import Build, Kernel, Target, check_kernel
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.model.case import OWN_DATA, Case, Inputs
from pulp_sim.ops.registry import assignments, find_op
from pulp_sim.sim.observers.observing import Observing

pytestmark = pytest.mark.slow  # each type builds the library again

SUMS = [
    ("conv2d", "weight_grad", "cin=2 cout=5 h=40 w=40 k=2 bias=1"),
    ("conv2d", "weight_grad", "cin=2 cout=2 h=32 w=32 k=2 method=im2col"),
    ("conv2d", "weight_grad", "cin=2 cout=3 h=64 w=64 k=2 bias=1 impl=tiled budget=400"),
    ("conv2d", "weight_grad", "cin=2 cout=3 h=1 w=2048 k=1,2 dilation=1,512 bias=1"),
    ("conv2d", "forward", "cin=128 cout=4 h=4 w=4 k=3 bias=1"),
    ("conv2d", "forward", "cin=2 cout=2 h=1 w=2052 k=1,2048"),
    ("conv2d", "input_grad", "cin=4 cout=128 h=6 w=6 k=3"),
    ("conv2d_transposed", "weight_grad", "cin=3 cout=3 h=30 w=30 k=2 bias=1"),
    ("depthwise", "weight_grad", "c=2 h=64 w=64 k=3 impl=tiled budget=200"),
    ("depthwise", "weight_grad", "c=2 h=1 w=2048 k=1,2 dilation=1,512"),
    ("pointwise", "weight_grad", "cin=6 cout=6 h=32 w=32"),
    ("matmul", "forward", "n=6 k=1024 m=10"),
    ("matmul", "forward", "n=6 k=4096 m=6 impl=tiled budget=600"),
    ("linear", "forward", "cin=2048 cout=4"),
    ("linear", "input_grad", "cin=4 cout=2048"),
]


@pytest.mark.parametrize(("dtype", "unit"), [("bfloat16", 2**-8), ("float16", 2**-11)])
@pytest.mark.parametrize(("name", "step", "words"), SUMS)
def test_the_error_does_not_grow_with_the_length(name, step, words, dtype, unit):
    op, rng = find_op(name), np.random.default_rng(0)
    params = op.parse({**assignments(words.split()), "dtype": dtype})
    drawn = op.inputs(params, step, "real", 0)
    inputs = {key: rng.random(each.shape).astype(each.dtype) for key, each in drawn.items()}
    runner = CaseRunner(Kernel(op, Build(isa="xgap9")), Target(), Observing(True))
    result = runner.run(Case(name, params, step, OWN_DATA, inputs=Inputs(inputs)))
    assert result.ok
    for key, right in op.expected(params, step, inputs).items():
        error = np.abs(result.outputs[key].astype(float).reshape(right.values.shape) - right.values).max()
        assert error <= 4 * unit * right.values.max()


@pytest.mark.parametrize("layout", ["chw", "hwc"])
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("conv2d", "cin=9 cout=5 h=9 w=8 k=2 pad=1 bias=1 impl=tiled budget=200"),
        ("conv2d", "cin=3 cout=5 h=11 w=9 k=3,2 stride=2,1 pad=3,0,1,4 dilation=3,2 bias=1"),
        ("conv2d", "cin=3 cout=2 h=12 w=9 k=2 pad=2 dilation=3 bias=1 impl=tiled budget=300"),
        ("depthwise", "c=5 h=11 w=9 k=3 stride=1,2 pad=3,0,1,4 dilation=3,2"),
        ("depthwise", "c=5 h=11 w=9 k=3 stride=1,2 pad=3,0,1,4 dilation=3,2 impl=plain"),
    ],
)
def test_sums_that_are_split_lose_no_term(name, words, layout):
    given = assignments(f"{words} layout={layout} dtype=bfloat16".split())
    check_kernel(Kernel(name, Build(isa="xgap9")), data="exact", **given).assert_ok()
