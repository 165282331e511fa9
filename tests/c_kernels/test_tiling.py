"""The tiled kernels, and the pool of L1 that they share."""

import numpy as np
import pytest
from kernel_runs import LAYOUTS, assert_clean, run

from pulp_sim import Build, Cluster, In, Kernel, Out, Struct, Target
from pulp_sim.support.files import KERNELS


@pytest.mark.parametrize("budget", [1, 400, 1500])
@pytest.mark.parametrize(
    ("op", "words"),
    [
        *(
            ("conv2d", f"cin=3 cout=5 h=5 w=6 k=3,2 stride=2,1 pad=3,0,1,2 bias=1 layout={x}")
            for x in LAYOUTS
        ),
        *(("depthwise", f"c=5 h=7 w=9 k=3 pad=1 layout={x}") for x in LAYOUTS),
        ("depthwise", "c=2 h=9 w=8 k=2 stride=3 pad=3"),  # some tiles lie wholly in the padding
        *((op, "c=3 h=9 w=11 k=3,4 stride=2,3 pad=2,1,3,0") for op in ("maxpool", "avgpool")),
        *(("matmul", f"n=9 k=11 m=10 trans_b={x}") for x in (0, 1)),
    ],
)
@pytest.mark.slow
def test_tiny_tiles(op, words, budget):
    assert_clean(op, f"{words} impl=tiled budget={budget}")


def test_twenty_million_instructions_of_tiny_tiles_are_no_hang():
    shape = "cin=1 cout=13 h=13 w=13 k=5,4 stride=1,2 pad=1,2,0,0 dilation=3 layout=hwc method=im2col dma=1"
    assert_clean("conv2d", f"{shape} impl=tiled budget=176")


@pytest.mark.parametrize(
    ("op", "words"),
    [
        ("conv2d", "cin=16 cout=32 h=32 w=32 k=3 stride=2 pad=1 bias=1"),
        ("depthwise", "c=32 h=48 w=48 k=3 pad=1 layout=hwc"),
        ("matmul", "n=130 k=150 m=70"),
    ],
)
@pytest.mark.slow
def test_layer_that_does_not_fit_in_l1(op, words):
    assert_clean(op, f"{words} impl=tiled")


@pytest.mark.parametrize(
    "words", ["n=1 k=20000 m=1", "n=4 k=40000 m=2 trans_b=1", "n=200 k=400 m=4 budget=300000"]
)
def test_transfers_past_the_16_bit_limit_are_split(words):
    assert_clean("matmul", f"{words} impl=tiled", target=Target(l1=1 << 20))


@pytest.mark.parametrize("step", ["forward", "weight_grad", "input_grad"])
def test_tiles_keep_to_the_budget(step):
    words = "cin=8 cout=8 h=16 w=16 k=3 pad=1 impl=tiled"
    _, result = run("conv2d", f"{words} budget=6000", step)
    stacks, structs = 2048 + 7 * 1024, 256
    assert 6000 / 3 < result.l1_peak - stacks <= 6000 + structs


def matmul_arguments(a, b, **fields):
    (n, k), m = a.shape, b.shape[1]
    tensors = {"A": In(a, memory="l2"), "B": In(b, memory="l2"), "C": Out((n, m), memory="l2")}
    return Struct("matMul_args", **tensors, N=n, K=k, M=m, **fields)


@pytest.mark.parametrize("budget", [0, 1 << 20])
def test_tiles_shrink_to_what_l1_has_free(budget):
    a = np.random.default_rng(0).integers(-9, 9, (48, 48)).astype(np.float32)
    with Cluster(Kernel("matmul").build, target=Target(l1=16 << 10)) as cluster:
        result = cluster.call("mm_tiled", matmul_arguments(a, a.T.copy(), l1_budget=budget))
    np.testing.assert_array_equal(result["C"], a @ a.T)


POOL_USER = """
#include "kernels.h"
#include "common/l1_pool.h"
#include "pmsis.h"

void addresses(unsigned *out)
{
    double *large = l1_pool_take(100, sizeof *large);
    float *small = l1_pool_take(100, sizeof *small);
    large[99] = 0;
    l1_pool_give(large);
    l1_pool_give(small);
    void *blocks[] = {large, small, l1_pool_take(50, 4), l1_pool_take(200, 4), l1_pool_take(1, 4)};
    for (int i = 0; i < 5; i++)
        out[i] = (unsigned)blocks[i];
}

int takes_after_idle_blocks_fill_l1(void)
{
    l1_pool_give(l1_pool_take(30000, 1));
    return l1_pool_take(40000, 1) != NULL && l1_pool_take(40000, 1) == NULL;
}

int releases(void)
{
    l1_pool_give(l1_pool_take(40000, 1));
    int held = pi_cl_l1_malloc(NULL, 40000) == NULL;
    l1_pool_release();
    return held && pi_cl_l1_malloc(NULL, 40000) != NULL;
}

void repeat(void *args, int times)
{
    while (times--)
        mm_tiled(args);
}

int starved(void *args)
{
    while (pi_cl_l1_malloc(NULL, 1024))
        ;
    while (pi_cl_l1_malloc(NULL, 4))
        ;
    mm_tiled(args);
    return 0;
}
"""


@pytest.fixture
def pool(write):
    build = Build([write("pool.c", POOL_USER), *Kernel("matmul").build.sources], include=KERNELS)
    with Cluster(build) as cluster:
        yield cluster


def test_pool_reuses_the_smallest_idle_block_that_fits(pool):
    large, small, first, second, third = pool.call("addresses", Out(5, np.uint32))["out"]
    assert (first, second) == (small, large)
    assert third not in (0, small, large)


def test_pool_gives_idle_blocks_back(pool):
    assert pool.call("takes_after_idle_blocks_fill_l1").value == 1
    assert pool.call("releases").value == 1


def test_repeated_layers_take_no_more_l1(pool):
    a, b = np.ones((20, 20), np.float32), np.ones((20, 12), np.float32)
    once, often = (pool.call("repeat", matmul_arguments(a, b, l1_budget=2000), times) for times in (1, 4))
    assert often.l1_peak == once.l1_peak
    np.testing.assert_array_equal(often["C"], a @ b)


def test_tiling_without_any_l1_says_so(pool):
    arguments = matmul_arguments(np.ones((4, 4), np.float32), np.ones((4, 5), np.float32))
    result = pool.call("starved", arguments, raises=False)
    assert b"no room for the smallest tile" in result.stdout
    assert not result.ok
