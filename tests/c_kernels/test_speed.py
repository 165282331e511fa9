"""The speed of the built-in kernels, in cycles, which are deterministic."""

import pytest
from kernel_runs import run

from pulp_sim.ops.registry import assignments, find_op

CONV = "cin=16 cout=16 h=8 w=8 k=3 pad=1"
DEPTHWISE = "c=16 h=16 w=16 k=3 pad=1"
TARGETS = [
    ("matmul", "n=64 k=48 m=48", "forward", 3.5),
    ("conv2d", CONV, "forward", 2.9),
    ("conv2d", CONV, "weight_grad", 2.5),
    ("conv2d", CONV, "input_grad", 2.5),
    ("depthwise", DEPTHWISE, "forward", 2.0),
    ("depthwise", DEPTHWISE, "weight_grad", 2.0),
    ("depthwise", DEPTHWISE, "input_grad", 2.0),
    ("conv2d", "cin=16 cout=16 h=32 w=32 k=3 pad=1 impl=tiled", "forward", 2.5),
]


def macs_per_cycle(op, words, step, isa=None):
    params, result = run(op, words, step, timing=True, isa=isa)
    return find_op(op).macs(params) / result.cycles.total


@pytest.mark.parametrize(("op", "words", "step", "target"), TARGETS)
def test_speed(op, words, step, target):
    assert macs_per_cycle(op, words, step) >= target


@pytest.mark.slow
@pytest.mark.parametrize(
    ("op", "words", "target"),
    [
        ("matmul", "n=64 k=48 m=48", 3.7),
        ("matmul", "n=64 k=48 m=48 dtype=bfloat16", 7.3),
        ("conv2d", CONV, 3.3),
        ("conv2d", "cin=15 cout=17 h=7 w=7 k=3 pad=1", 3.0),
        ("conv2d", "cin=17 cout=17 h=33 w=33 k=3 pad=1 impl=tiled", 3.0),
        ("conv2d", "cin=1 cout=7 h=15 w=15 k=3 pad=1", 2.0),
        ("conv2d", "cin=1 cout=8 h=16 w=16 k=7 pad=3", 2.0),
    ],
)
def test_speed_of_every_step_on_xgap9(op, words, target):
    for step in find_op(op).steps:
        assert macs_per_cycle(op, words, step, "xgap9") >= target


def test_speed_of_tiled_pooling():
    _, result = run("maxpool", "c=8 h=14 w=701 k=1,8 stride=1,8 impl=tiled", timing=True)
    assert result.cycles.total <= 100_000


def test_gcc_keeps_the_tile_of_matmul_in_place(cli, gcc):
    """Small changes around the loop have made it copy the sums between registers in each turn."""
    (result,) = cli.json("bench", "matmul", "n=64", "k=48", "m=48", "impl=tuned", "--cc", gcc)["results"]
    assert result["macs_per_cycle"] >= 3.3


@pytest.mark.parametrize("change", [-2, -1, 1, 2])
@pytest.mark.parametrize(("op", "words", "step", "target"), TARGETS)
def test_speed_with_leftovers_in_every_size(op, words, step, target, change):
    given = assignments(words.split())
    sizes = [param.name for param in find_op(op).params if param.is_size]
    neighbour = " ".join(f"{name}={int(v) + change if name in sizes else v}" for name, v in given.items())
    assert macs_per_cycle(op, neighbour, step) >= 0.85 * target


@pytest.mark.parametrize(
    ("op", "words", "step", "target"),
    [
        ("conv2d", "cin=14 cout=17 h=7 w=7 k=3 pad=1", "forward", 2.9),
        ("depthwise", "c=9 h=16 w=16 k=3 pad=1", "weight_grad", 2.0),
    ],
)
def test_speed_where_work_is_hard_to_share_out(op, words, step, target):
    assert macs_per_cycle(op, words, step) >= 0.85 * target
