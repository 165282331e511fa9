"""The built-in kernel library."""

import numpy as np
import pytest
from kernel_runs import LAYOUTS, assert_clean
from numpy.lib.stride_tricks import sliding_window_view

from pulp_sim import Build, Cluster, In, InOut, Kernel, Out, Struct, check_kernel
from pulp_sim.ops.registry import all_ops, assignments, find_op

WINDOW_OPS = ["conv2d", "depthwise", "im2col", "im2row"]
STRICT = "-Wall -Wextra -Werror"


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
