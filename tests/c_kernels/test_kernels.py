"""The built-in kernel library."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from pulp_sim import Build, Cluster, In, InOut, Kernel, Out, Struct, Target, check_kernel
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.model.case import Case
from pulp_sim.ops.registry import all_ops, assignments, find_op
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.support.files import KERNELS

LAYOUTS = ["chw", "hwc"]
WINDOW_OPS = ["conv2d", "depthwise", "im2col", "im2row"]
STRICT = "-Wall -Wextra -Werror"


def assert_clean(kernel, words="", **options):
    summary = check_kernel(kernel, **assignments(words.split()), **options)
    summary.assert_ok()
    assert not summary.warnings
    assert not summary.unsupported


def assert_every_variant_clean(op, words, **options):
    for variant in find_op(op).variants:
        for layout in LAYOUTS:
            assert_clean(op, f"{words} {variant} layout={layout}", **options)


@pytest.mark.parametrize("op", all_ops())
@pytest.mark.slow
def test_operator_is_right_and_compiles_without_warnings(op, cc):
    assert_clean(Kernel(op, Build(cc=cc, cflags=f"-O3 -ffast-math {STRICT}")))


@pytest.mark.parametrize("cores", [1, 3, 16])
@pytest.mark.parametrize("op", ["depthwise", "pointwise", "linear", "maxpool", "im2col", "sum"])
@pytest.mark.slow
def test_any_number_of_cores(op, cores):
    assert_clean(op, cores=cores)


@pytest.mark.slow
def test_floats_in_software_fit_the_default_stacks(gcc):
    build = Build(cc=gcc, cflags="-O3 -ffast-math -march=rv32imc -mabi=ilp32")
    assert_clean(Kernel("conv2d_transposed", build))
    assert_clean(Kernel("conv2d", build), "cin=2 cout=3 k=3 stride=2 pad=1 dilation=2,1 impl=tiled")


@pytest.mark.parametrize("op", ["conv2d", "depthwise"])
@pytest.mark.slow
def test_unoptimised_code_fits_the_default_stacks(op, cc):
    kernel = Kernel(op, Build(cc=cc, cflags=f"-O0 {STRICT}"))
    for variant in kernel.op.variants:
        assert_clean(kernel, f"h=4 w=5 k=3 pad=1 budget=2000 {variant}")
    assert_clean(kernel, "h=8 w=8 k=3 stride=2 pad=1 dilation=2,1 layout=hwc impl=tiled")


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("flags", ["-O3 -ffast-math", "-O3 -mno-pulp-passes", "-O0"])
def test_every_shape_of_register_tile_on_xgap9(flags, dtype):
    kernel = Kernel("matmul", Build(isa="xgap9", cflags=f"{flags} {STRICT}"))
    for words in "n=35 k=5 m=28", "n=34 k=70 m=28", "n=7 k=3 m=7", "n=9 k=1 m=6 trans_b=1":
        check_kernel(kernel, **assignments(words.split()), dtype=dtype, impl="tuned").assert_ok()


# Faults that real libraries have shipped.


@pytest.mark.parametrize("step", ["weight_grad", "input_grad"])
@pytest.mark.parametrize("window", ["stride=2", "pad=1", "stride=2,3 pad=2,0,1,3"])
@pytest.mark.slow
def test_depthwise_gradients_heed_stride_and_padding(step, window):
    assert_every_variant_clean("depthwise", f"c=3 h=7 w=9 k=3 {window}", step=step)


@pytest.mark.parametrize("op", ["im2col", "im2row"])
def test_unfolding_fills_its_buffer_when_the_stride_does_not_divide(op):
    assert_every_variant_clean(op, "c=2 h=8 w=8 k=3 stride=2 pad=1")


def test_weight_gradient_hands_its_padding_to_im2col():
    assert_every_variant_clean("conv2d", "cin=2 cout=3 h=5 w=4 k=3 pad=1,2,2,1", step="weight_grad")


@pytest.mark.parametrize("op", WINDOW_OPS)
def test_range_bound_that_is_negative(op):
    assert_every_variant_clean(op, "h=1 w=1 k=3 stride=2 pad=1")


@pytest.mark.parametrize("op", WINDOW_OPS)
def test_rows_and_columns_of_outputs_are_each_rounded_down(op):
    assert_every_variant_clean(op, "h=7 w=8 k=3 stride=2")  # 3 by 3 outputs, but 6 / 2 * 7 / 2 is 10


# What the operators' own bindings never ask for.


def blob(channels, height, width, data=None, diff=None):
    return {
        "data": data,
        "diff": diff,
        "dim": channels * height * width,
        "C": channels,
        "H": height,
        "W": width,
    }


PADDED = {"stride_h": 2, "stride_w": 2, "Upad": 1, "Dpad": 1, "Lpad": 1, "Rpad": 1}
BACKWARD = {
    "conv2d": ("conv2d", "Conv2D_args", "cin=2 cout=3 h=5 w=5 k=3 stride=2 pad=1", PADDED),
    "depthwise": ("conv_dw", "DepthWise_Conv_args", "c=2 h=5 w=5 k=3 stride=2 pad=1", PADDED),
    "pointwise": ("conv_pw", "PointWise_Conv_args", "cin=2 cout=3 h=5 w=5", {}),
    "linear": ("linear", "Linear_args", "cin=5 cout=3", {}),
}


@pytest.mark.parametrize(("skip_weights", "skip_input"), [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize("name", BACKWARD)
def test_skip_flags_act_on_bw_cl_alone(name, skip_weights, skip_input):
    layer, struct, words, fields = BACKWARD[name]
    op = find_op(name)
    params = op.parse(assignments(words.split()))
    inputs = op.inputs(params, "weight_grad", "exact", 0) | op.inputs(params, "input_grad", "exact", 0)
    expected = op.expected(params, "weight_grad", inputs) | op.expected(params, "input_grad", inputs)
    x, w, dy = inputs["x"], inputs["w"], inputs["dy"]

    def written_by(entry):
        dx, dw = InOut(np.full_like(x, 0.5), name="dx"), InOut(np.full_like(w, 0.5), name="dw")
        arguments = Struct(
            struct,
            input=blob(*(1, 1, *x.shape)[-3:], In(x), dx),
            coeff=blob(*(1, 1, *w.shape)[-3:], In(w), dw),
            output=blob(*(1, 1, *dy.shape)[-3:], diff=In(dy)),
            skip_wg_grad=skip_weights,
            skip_in_grad=skip_input,
            **fields,
        )
        outputs = cluster.call(f"pulp_{layer}_fp32_{entry}", arguments).outputs
        written = {tensor for tensor, values in outputs.items() if (values != 0.5).any()}
        for tensor in written:
            np.testing.assert_array_equal(outputs[tensor], expected[tensor].values)
        return written

    with Cluster(Kernel(op).build) as cluster:
        assert written_by("bw_cl") == {
            t for t, skip in [("dw", skip_weights), ("dx", skip_input)] if not skip
        }
        assert written_by("bw_param_grads_cl") == {"dw"}
        assert written_by("bw_input_grads_cl") == {"dx"}


@pytest.mark.parametrize("dma", [0, 1])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("op", ["im2col", "im2row"])
def test_mod_1_unfolds_the_output_gradient_padded_by_k_minus_1(op, layout, dma):
    cin, cout, h, w, kh, kw = 2, 3, 5, 7, 3, 2
    dy = np.arange(1, 1 + cout * 3 * 6, dtype=np.float32).reshape(cout, h - kh + 1, w - kw + 1)
    windows = sliding_window_view(np.pad(dy, ((0, 0), (kh - 1,) * 2, (kw - 1,) * 2)), (kh, kw), (1, 2))
    rows = windows.transpose((1, 2, 3, 4, 0) if layout == "hwc" else (1, 2, 0, 3, 4)).reshape(h * w, -1)
    expected = rows if op == "im2row" else rows.T
    stored = dy.transpose(1, 2, 0).copy() if layout == "hwc" else dy

    arguments = Struct(
        "im2col_args",
        input=blob(cin, h, w),
        c=blob(cin, kh, kw),
        output=blob(*dy.shape, diff=In(stored, memory="l2" if dma else "l1")),
        pBuffer=Out(expected.shape),
        mod=1,
        stride_h=1,
        stride_w=1,
        HWC=int(layout == "hwc"),
        USE_DMA=dma,
    )
    with Cluster(Kernel(op).build) as cluster:
        result = cluster.call(f"pulp_{op}_fp32", arguments, team=True)
    np.testing.assert_array_equal(result["pBuffer"], expected)


# Tiling.


def run(op, words, step="forward", *, l1=64 << 10, timing=False, isa=None):
    runner = CaseRunner(Kernel(op, Build(isa=isa)), Target(l1=l1), Observing(checks=False, timing=timing))
    params = runner.kernel.op.parse(assignments(words.split()))
    result = runner.run(Case(op, params, step, "real", 0, 8))
    runner.driver.close()
    result.assert_ok()
    return params, result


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


# Speed. Cycles are deterministic.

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
