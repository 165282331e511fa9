"""One finding for each cause."""

from dataclasses import replace

import pytest

from pulp_sim import Call, Kernel, fuzz_kernel
from pulp_sim.fuzz.pattern import Patterns
from pulp_sim.ops.conditions import condition_on
from pulp_sim.ops.registry import find_op

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 4))]


def matmul(write, body):
    source = f"""#include "pmsis.h"
    void f(const float *a, const float *b, float *c, int n, int k, int m) {{
    {body}
    }}"""
    return Kernel(
        "matmul",
        write("f.c", source),
        forward=lambda p, t: Call("f", t.x, t.w, t.y, p.n, p.k, p.m, team=True),
    )


def unrolled(rows, columns):
    """A register tile with no code for the remainder."""
    tile = [(i, j) for i in range(rows) for j in range(columns)]
    return "\n".join(
        [
            f"for (int i = pi_core_id() * {rows}; i < n; i += NUM_CORES * {rows})",
            f"for (int j = 0; j < m; j += {columns}) {{",
            *(f"float s{i}{j} = 0;" for i, j in tile),
            "for (int t = 0; t < k; t++) {",
            *(f"s{i}{j} += a[(i + {i}) * k + t] * b[t * m + j + {j}];" for i, j in tile),
            "}",
            *(f"c[(i + {i}) * m + j + {j}] = s{i}{j};" for i, j in tile),
            "}",
        ]
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("tile", [(4, 4), (1, 4), (2, 1)])
def test_an_unrolled_overrun_is_one_finding(write, tile, seed):
    (finding,) = fuzz_kernel(matmul(write, unrolled(*tile)), trans_b=0, seed=seed, cases=400).findings
    assert (finding.kind, str(finding.case.params)) == ("out-of-bounds", "n=1 k=1 m=1 trans_b=0")
    assert finding.symptoms


TWO_CAUSES = """
for (int i = pi_core_id(); i < n; i += NUM_CORES)
    for (int j = 0; j < m; j++) {
        float sum = 0;
        for (int t = 0; t < k - (k % 2 && k > 1); t++) sum += a[i * k + t] * b[t * m + (j > 9 ? 9 : j)];
        c[i * m + j] = sum;
    }"""


@pytest.mark.parametrize("seed", SEEDS)
def test_two_causes_that_one_line_stores_are_two_findings(write, seed):
    findings = fuzz_kernel(matmul(write, TWO_CAUSES), trans_b=0, seed=seed).findings
    assert {(f.case.params.k, f.case.params.m) for f in findings} == {(3, 1), (1, 11)}
    assert len(findings) == 2


SOME_SIZES = """
#define SCALE(size) ((size) % 16 == 14 ? 2 : 1)
for (int i = pi_core_id(); i < n; i += NUM_CORES)
    for (int j = 0; j < m; j++) {
        float sum = 0;
        for (int t = 0; t < k; t++) sum += a[i * k + t] * b[t * m + j];
        c[i * m + j] = sum * SCALE(n) * SCALE(m);
    }"""


def test_one_fault_of_the_rows_and_of_the_columns_is_one_finding(write):
    (finding,) = fuzz_kernel(matmul(write, SOME_SIZES), trans_b=0, m=range(1, 21)).findings
    assert sorted([finding.case.params.n, finding.case.params.m]) == [1, 14]


def test_a_pattern_takes_no_remainder_of_a_padding():
    op = find_op("depthwise")
    failing, passing = (
        [op.parse({"c": c, "pad": (0, 0, left, 0)}) for c in range(1, 30) for left in lefts]
        for lefts in ([1, 2, 3, 4], [0, 0, 0, 5])
    )
    assert str(Patterns(op, 8, ()).necessary(failing, passing, [])) == "pad > 0 and left < 5"


def test_a_pattern_compares_no_switch_with_a_size():
    op = find_op("matmul")
    failing, passing = (
        [op.parse({"n": n, "k": k, "trans_b": trans_b}) for k in range(2, 60) for n, trans_b in pairs]
        for pairs in ([(1, 1)], [(1, 0), (2, 0), (2, 1)])
    )
    assert str(Patterns(op, 8, ()).necessary(failing, passing, [])) == "n = 1 and trans_b = 1"


TRANSPOSE_AND_TERM = """
struct matMul_args { float *A, *B, *C; int N, M, K, trans_B; };
void mm(void *arg)
{
    struct matMul_args *a = arg;
    for (int i = pi_core_id(); i < a->N; i += NUM_CORES)
        for (int j = 0; j < a->M; j++) {
            float sum = 0;
            for (int t = 0; t < a->K - (a->N > 8 && !a->trans_B); t++)
                sum += a->A[i * a->K + t] * a->B[t * a->M + j];
            a->C[i * a->M + j] = sum;
        }
}"""


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fault_of_one_choice_does_not_hide_that_of_the_other(write, seed):
    source = write("mm.c", f'#include "pmsis.h"{TRANSPOSE_AND_TERM}')
    findings = fuzz_kernel(Kernel("matmul", source), seed=seed, cases=240).findings
    assert sorted((f.case.params.trans_b, f.case.params.n) for f in findings) == [(0, 9), (1, 1)]


WRONG_IF = """
for (int i = pi_core_id(); i < n; i += NUM_CORES)
    for (int j = 0; j < m; j++) {
        float sum = 0;
        for (int t = 0; t < k; t++) sum += a[i * k + t] * b[t * m + j];
        c[i * m + j] = %s ? sum - a[i * k] : sum;
    }"""


@pytest.mark.parametrize("seed", SEEDS[:2])
@pytest.mark.parametrize(
    ("code", "failing"),
    [
        ("m * k * sizeof(float) % 2048 == 0", [(1, 512, 3), (40, 16, 32), (1, 1, 512)]),
        ("n * m > 4096", [(101, 1, 41), (65, 5, 64), (1, 1, 5000)]),
        ("m == 3 * k && k > 10", [(1, 11, 33), (1, 12, 36), (2, 50, 150)]),
        ("k % 7 == 0 && k > 500", [(1, 504, 1), (2, 1400, 3)]),
    ],
)
def test_a_fault_that_few_shapes_show_is_one_finding_with_no_false_pattern(write, code, failing, seed):
    kernel = matmul(write, WRONG_IF % code)
    (finding,) = fuzz_kernel(kernel, trans_b=0, seed=seed).findings
    condition = (finding.pattern or "only when n > 0").removeprefix("only when ")
    holds = condition_on(kernel.op, condition, {}).holds
    for n, k, m in failing:
        assert holds(replace(finding.case, params=kernel.op.parse({"n": n, "k": k, "m": m}))), condition


ADAM = """
#include <math.h>
#include "pmsis.h"
struct adam_step { float rate, beta1, beta2, eps; int t; };
void adam(float *w, const float *dw, float *m, float *v, int n, const struct adam_step *s)
{
    float beta2 = 0.999f, step = s->rate / (1 - powf(s->beta1, s->t)), root = sqrtf(1 - powf(beta2, s->t));
    for (int i = pi_core_id(); i < n; i += NUM_CORES) {
        m[i] = s->beta1 * m[i] + (1 - s->beta1) * dw[i];
        v[i] = beta2 * v[i] + (1 - beta2) * dw[i] * dw[i];
        w[i] -= step * m[i] / (sqrtf(v[i]) / root + s->eps);
    }
}"""


def test_an_ignored_scalar_that_spoils_two_outputs_is_one_finding(write):
    (finding,) = fuzz_kernel(Kernel("adam", write("adam.c", ADAM))).findings
    assert "beta2 != 0.999" in finding.pattern


BEYOND_THE_SUBGRADIENT = """
#include "pmsis.h"
void relu_input_grad(const float *x, const float *dy, float *dx, int n)
{
    for (int i = pi_core_id(); i < n; i += NUM_CORES)
        dx[i] = x[i] > 0 ? dy[i] : x[i] == 0 ? 1.5f * dy[i] : 0;
}"""


def test_a_wrong_gradient_at_a_kink_is_put_down_to_the_value_and_not_to_a_size(write):
    kernel = Kernel("relu", write("relu.c", BEYOND_THE_SUBGRADIENT))
    (finding,) = fuzz_kernel(kernel, step="input_grad", cases=300).findings
    assert not finding.pattern
    assert not finding.case.inputs.arrays["x"].any()
