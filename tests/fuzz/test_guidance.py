"""Shapes that only the code's own comparisons lead to."""

import pytest
from conftest import DATA

from pulp_sim import Kernel, fuzz_kernel

DEPTHWISE = """
#include "pmsis.h"
struct blob { int C, H, W, dim; float *data, *diff; };
struct DepthWise_Conv_args {
    int Upad, Dpad, Lpad, Rpad, stride_w, stride_h;
    struct blob *output, *coeff, *input;
};
void pulp_conv_dw_fp32_fw_cl(void *arg)
{
    const struct DepthWise_Conv_args *a = arg;
    const struct blob *x = a->input, *f = a->coeff, *y = a->output;
    int c = x->C, h = x->H, w = x->W, is_special = 0;
    %s
    for (int o = 0; o < y->dim; o++) {
        int plane = o / (y->H * y->W), row = o / y->W %% y->H, column = o %% y->W;
        float sum = is_special;
        for (int t = 0; t < f->H * f->W; t++) {
            int i = row * a->stride_h + t / f->W - a->Upad, j = column * a->stride_w + t %% f->W - a->Lpad;
            if (i >= 0 && i < h && j >= 0 && j < w)
                sum += x->data[(plane * h + i) * w + j] * f->data[plane * f->H * f->W + t];
        }
        y->data[o] = sum;
    }
}
"""
SPECIAL = {
    "is_special = c == 77;": lambda p: p.c == 77,
    "is_special = c % 160 == 0;": lambda p: p.c % 160 == 0,
    "is_special = (w & 255) == 200;": lambda p: p.w % 256 == 200,
    "is_special = c / 48 == 7;": lambda p: p.c // 48 == 7,
    "is_special = h * w == 1001;": lambda p: p.h * p.w == 1001,
    "is_special = x->dim * sizeof(float) == 3000;": lambda p: p.c * p.h * p.w == 750,
    "is_special = y->W == 333;": lambda p: p.w > 300,
    "is_special = h == 28 && w == 28 && c == 6;": lambda p: (p.c, p.h, p.w) == (6, 28, 28),
    "int r = c % 50, s = h % 45; is_special = !r & !s;": lambda p: p.c % 50 == p.h % 45 == 0,
    "is_special = f->H == 13 && a->stride_h == 6;": lambda p: (p.k[0], p.stride[0]) == (13, 6),
    "is_special = w >= 700 && w < 702;": lambda p: p.w in (700, 701),
    "switch (c) { case 3: break; case 211: is_special = 1; }": lambda p: p.c == 211,
    "if (c % 96 == 0) is_special = a->Lpad && h % 2;": lambda p: p.c % 96 == 0 and p.pad[2],
    "is_special = h == w && w == 56;": lambda p: p.h == p.w == 56,
}


def fuzz(source, **options):
    return fuzz_kernel(Kernel("depthwise", source), step="forward", **options)


def special(write, code):
    return write("dw.c", DEPTHWISE % code)


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1,))])
@pytest.mark.parametrize(
    "code",
    [each if n % 4 == 1 else pytest.param(each, marks=pytest.mark.slow) for n, each in enumerate(SPECIAL)],
)
def test_a_special_size_is_reached(write, code, seed):
    findings = fuzz(special(write, code), cases=400, seed=seed).findings
    assert findings
    assert all(SPECIAL[code](each.case.params) for each in findings)


@pytest.mark.parametrize(
    ("code", "holds"),
    [
        ("h == w && h > 70", lambda p: p.h == p.w > 70),
        ("c % 24 == 0 && c > 300 && c < 400", lambda p: p.c in range(312, 400, 24)),
        pytest.param("c == 2 * h && h > 40", lambda p: p.c == 2 * p.h > 80, marks=pytest.mark.slow),
    ],
)
def test_an_equality_is_kept_on_the_way_to_a_later_comparison(write, code, holds):
    findings = fuzz(special(write, f"is_special = {code};"), seed=1).findings
    assert findings
    assert all(holds(each.case.params) for each in findings)


def test_the_pattern_names_the_multiple():
    (finding,) = fuzz_kernel(Kernel("linear", DATA / "reach" / "special_size.c"), step="forward").findings
    assert (finding.case.params.cin, finding.pattern) == (128, "only when cin % 128 = 0")


def test_a_given_range_is_kept(write):
    summary = fuzz(special(write, "is_special = c == 77;"), cases=200, c=range(1, 60))
    assert (summary.ok, summary.cases) == (True, 200)


def test_guided_cases_are_the_same_for_any_number_of_jobs(write):
    source = special(write, "if (c % 96 == 0) is_special = a->Lpad && h % 2;")
    one, three = (fuzz(source, cases=300, jobs=jobs) for jobs in (1, 3))
    assert one.findings
    assert list(map(str, one.findings)) == list(map(str, three.findings))
    assert (one.tallies, one.coverage, one.cases) == (three.tallies, three.coverage, 300)


def test_a_try_may_break_an_equality_that_went_both_ways_in_its_first_run(write):
    code = "for (int i = 0; i < 60; i++) if (i == h) is_special = h > 70;"
    assert not fuzz(special(write, code), cases=300).findings
