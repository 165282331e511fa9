"""Verdicts on 16-bit floats: right kernels pass in whichever precision they sum, and wrong ones fail."""

import ml_dtypes
import numpy as np
import pytest
from conftest import DATA

from pulp_sim import Build, Call, Cluster, Golden, Kernel, Out, Scratch, check_kernel, fuzz_kernel
from pulp_sim.model.elements import FORMATS
from pulp_sim.ops.registry import all_ops
from pulp_sim.support.files import KERNELS

HALVES = {"float16": "float16", "bfloat16": "float16alt"}
STRICT = "-O3 -ffast-math -Wall -Wextra -Werror"
each_type = pytest.mark.parametrize("dtype", HALVES)

PRODUCT = """
#include "pmsis.h"
struct matMul_args_fp16 { T *A, *B, *C; int N, M, K; };
void mm_fp16(void *arg) {
    struct matMul_args_fp16 *a = arg;
    for (int at = pi_core_id(); at < a->N * a->M; at += NUM_CORES) {
        volatile SUM sum = 0;
        for (int k = 0; k < a->K; k++)
            if (k != LOST) sum += (SUM)a->A[at / a->M * a->K + k] * (SUM)a->B[k * a->M + at % a->M];
        a->C[at] = sum;
    }
}
"""


def product(write, dtype, sums="T", lost=-1):
    return Kernel(
        "matmul", Build(write("mm.c", PRODUCT), define={"T": HALVES[dtype], "SUM": sums, "LOST": lost})
    )


@pytest.mark.parametrize("name", FORMATS)
def test_the_table_of_formats(name):
    ours, theirs = FORMATS[name], ml_dtypes.finfo(name)
    assert (2 * ours.unit, ours.smallest, ours.largest) == tuple(
        map(float, (theirs.eps, theirs.smallest_subnormal, theirs.max))
    )


@each_type
@pytest.mark.parametrize("sums", ["T", "float"])
def test_a_kernel_may_sum_in_either_precision(write, dtype, sums):
    kernel = product(write, dtype, sums)
    for k in 300, 5000:
        check_kernel(kernel, n=1, k=k, m=2, dtype=dtype).assert_ok()
    summary = fuzz_kernel(kernel, cases=60, trans_b=0)  # the symbol shows the type
    summary.assert_ok()
    assert not summary.unsupported
    assert [warning.kind for warning in summary.warnings] == ["soft-half"]


@each_type
@pytest.mark.parametrize("lost", [0, 137, 299])
def test_one_lost_term_of_300_fails(write, dtype, lost):
    assert not check_kernel(product(write, dtype, lost=lost), n=1, k=300, m=1, dtype=dtype).ok


NOT_EXACT = """
#include <math.h>
#define EACH for (int i = 0; i < n; i++) if (i != LOST)
void softmax_fp16(const T *x, T *y, int rows, int n) {
    volatile T top = x[0], total = 0;
    for (int i = 0; i < n; i++) top = x[i] > top ? x[i] : top;
    EACH total += (T)expf((T)(x[i] - top));
    for (int i = 0; i < n; i++) y[i] = (T)expf((T)(x[i] - top)) / total;
}
void mse_fp16(const T *x, const T *t, T *y, int n) {
    volatile T total = 0;
    EACH total += (T)((T)(x[i] - t[i]) * (T)(x[i] - t[i]));
    *y = total / (T)n;
}
void layernorm_fp16(const T *x, const T *w, const T *b, T *y, int rows, int n, float eps) {
    volatile T mean = 0, squares = 0;
    for (int i = 0; i < n; i++) mean += x[i];
    mean /= (T)n;
    EACH squares += (T)((T)(x[i] - mean) * (T)(x[i] - mean));
    for (int i = 0; i < n; i++)
        y[i] = (T)((T)(x[i] - mean) / (T)sqrtf(squares / (T)n + (T)eps)) * w[i] + b[i];
}
"""


@each_type
@pytest.mark.parametrize("op", ["softmax", "mse", "layernorm"])
@pytest.mark.parametrize("lost", [-1, pytest.param(299, marks=pytest.mark.slow)])
def test_sums_that_round_have_teeth_too(write, dtype, op, lost):
    build = Build(write("k.c", NOT_EXACT), define={"T": HALVES[dtype], "LOST": lost})
    shape = {"n": 300, "dtype": dtype} | ({} if op == "mse" else {"rows": 1})
    assert check_kernel(Kernel(op, build), step="forward", cores=1, **shape).ok == (lost < 0)


def test_poison_is_a_nan_in_every_lane_and_type(write):
    source = write(
        "copy.c", "void copy(const char *from, char *to) { for (int i = 0; i < 8; i++) to[i] = from[i]; }"
    )
    raw = Cluster(source, checks=False).call("copy", Scratch(8, np.uint8), Out(8, np.uint8))["to"]
    assert all(np.isnan(raw.view(dtype)).all() for dtype in ("f8", "f4", "f2", ml_dtypes.bfloat16))


@each_type
@pytest.mark.slow
def test_golden_files_and_headers(cli, write, dtype):
    cli("golden", "linear", "cin=5", "cout=3", "bias=1", f"dtype={dtype}", "-o", "g.npz")
    stored = np.load(cli.folder / "g.npz")
    assert stored["x"].dtype.kind == "f"
    assert cli.json("check", "--golden", "g.npz")["cases"] == 3
    np.savez(cli.folder / "board.npz", y=stored["y"] + 1)
    cli("golden", "g.npz", "--compare", "board.npz", status=1)
    Golden.load(cli.folder / "g.npz").save(cli.folder / "g.h")
    body = (
        f"{HALVES[dtype]} y[3] = {{golden_y[0], golden_y[1], golden_y[2] + WRONG}}; return golden_check_y(y);"
    )
    app = write("app.c", f'#include "g.h"\nint main(void) {{ {body} }}')
    assert [Cluster(Build(app, define={"WRONG": n})).run(raises=False).value for n in (0, 2)] == [0, 1]


@each_type
@pytest.mark.parametrize("data", ["exact", "real"])
def test_every_operator_has_golden_vectors(dtype, data, tmp_path):
    for op in all_ops():
        Golden.make(op, dtype=dtype, data=data).save(tmp_path / "g.npz")
        golden = Golden.load(tmp_path / "g.npz")
        golden.compare(golden.outputs).assert_ok()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dtype", "isa"), [("float16", "xgap9"), ("bfloat16", "xgap9"), ("bfloat16", "rv32imfc")]
)
def test_the_built_in_kernels(dtype, isa):
    for op in all_ops():
        summary = check_kernel(Kernel(op, Build(cflags=STRICT, isa=isa)), dtype=dtype, boundaries=True)
        summary.assert_ok()
        assert {warning.kind for warning in summary.warnings} <= (
            {"soft-half"} if isa != "xgap9" else set()
        ), op


@pytest.mark.slow
def test_matmul_uses_both_lanes(cli):
    shape = ["n=64", "k=48", "m=48", "impl=tuned", "dtype=bfloat16", "--isa", "xgap9"]
    assert cli.json("bench", "matmul", *shape)["results"][0]["macs_per_cycle"] >= 7


@pytest.mark.slow
def test_one_program_can_hold_both_builds_of_the_library():
    def names(*define):
        untyped = ("dma.c", "l1_pool.c", "tiling.c")
        build = Build([path for path in KERNELS.glob("*/*.c") if path.name not in untyped], define=define)
        return {name for built in build.objects(8) for name in built.definitions}

    assert not names() & names("KERNELS_BFLOAT16")


def test_gcc_says_that_it_has_no_16_bit_floats(cli, gcc):
    assert "16-bit" in cli.error("check", "relu", "dtype=float16", "--cc", gcc)


def test_the_variance_of_the_norms_must_not_cancel(write):
    norm = """
    #include <math.h>
    void variance(const float *x, float *y, int n);
    void norm(const float *x, const float *w, const float *b, float *y, int rows, int n) {
        for (; rows--; x += n, y += n) {
            float mean = 0, spread;
            for (int i = 0; i < n; i++) mean += x[i];
            variance(x, &spread, n);
            for (int i = 0; i < n; i++)
                y[i] = (x[i] - mean / n) / sqrtf(fmaxf(spread, 0) + 1e-5f) * w[i] + b[i];
        }
    }"""
    for define in [], ["FIXED"]:
        build = Build([write("norm.c", norm), DATA / "variance_cancellation.c"], define=define)
        kernel = Kernel(
            "layernorm", build, forward=lambda p, t: Call("norm", t.x, t.w, t.b, t.y, p.rows, p.n)
        )
        assert {check_kernel(kernel, n=16, seed=seed).ok for seed in range(5)} == {bool(define)}
        assert fuzz_kernel(kernel, cases=200).ok == bool(define)


@pytest.mark.slow
@pytest.mark.parametrize("isa", ["rv32imfc", "xgap9"])
def test_the_deepest_call_of_a_convolution_fits_the_masters_stack(isa):
    shape = {"cin": 1, "cout": 1, "dilation": "1,2", "impl": "tiled"}
    check_kernel("conv2d", step="input_grad", isa=isa, **shape).assert_ok()
