"""Faults that need a certain call or certain data, and kernels that decline some calls."""

import json
import math

import numpy as np
import pytest
from conftest import DATA

from pulp_sim import Build, Call, Error, Kernel, Op, Param, Step, Struct, check_kernel, fuzz_kernel
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.cases.saved import load_case, save_case
from pulp_sim.kernels.catalog import Catalog
from pulp_sim.model.target import Target
from pulp_sim.ops.conditions import condition_on
from pulp_sim.report.findings import finding_json
from pulp_sim.sim.observers.observing import Observing

REACH = DATA / "reach"
FEW = 190  # cases, which stop short of the first build for other cores


def reach(name, op, *defines, **options):
    if op == "halve_q31":
        op = Catalog([REACH / "quantised.py"]).find(op)
    cflags = "-O3" if name == "infinite_values" else "-O3 -ffast-math"
    return Kernel(op, Build(REACH / f"{name}.c", cflags=cflags, define=defines), **options)


def relu(write, body, top=""):
    source = f"""#include <assert.h>
    #include <stdio.h>
    #include "pmsis.h"
    {top}
    static void plain(const float *x, float *y, int n) {{ while (n--) y[n] = x[n] > 0 ? x[n] : 0; }}
    void f(const float *x, float *y, int n) {{ {body} }}"""
    return Kernel("relu", write("f.c", source), forward=lambda p, t: Call("f", t.x, t.y, p.n))


WRONG = [
    ("alignment", "leaky_relu", {}, "x is not 8-byte aligned", {"x_align": 8}),
    ("arguments_changed", "linear", {"cases": 20}, "calls > 1", {"calls": 1}),
    ("back_to_back", "rmsnorm", {"cases": 20}, "calls > 1", {"calls": 1}),
    ("beyond_range", "adam", {}, "t > 255", {"t": range(1, 200)}),
    ("core_count", "linear", {"cases": 240}, "cores != 8", {"cores": 8}),
    ("in_place", "rmsnorm", {"cases": 20, "inplace": 1}, "inplace = 1", {"inplace": 0}),
    ("placement", "mv", {}, "w is in L2", {"w_memory": "l1"}),
    ("scalar_argument", "leaky_relu", {}, "slope > 1", {"slope": "0..1"}),
    ("long_rows", "layernorm", {}, None, {"n": range(1, 65)}),
    ("half_squares", "rmsnorm", {}, None, {"data": "real"}),
    ("huge_values", "softmax", {}, None, {"data": "outlier"}),
    ("infinite_values", "softmax", {}, None, {"data": "masked"}),
    ("integer_extremes", "halve_q31", {}, None, {"data": "exact"}),
]


@pytest.mark.parametrize(("name", "op", "options", "pattern", "pin"), WRONG, ids=[row[0] for row in WRONG])
@pytest.mark.slow
def test_each_is_found_described_replayed_and_pinned(name, op, options, pattern, pin, tmp_path):
    kernel, options = reach(name, op), {"cases": FEW} | options
    (finding,) = fuzz_kernel(kernel, **options).findings
    json.dumps(finding_json(finding), allow_nan=False)
    assert fuzz_kernel(reach(name, op, "FIXED"), **options).ok
    assert fuzz_kernel(
        kernel, **options | pin | {"cases": min(60, options["cases"]) if "cores" not in pin else 240}
    ).ok
    if pattern:
        assert finding.pattern == f"only when {pattern}"
        assert condition_on(kernel.op, pattern).holds(finding.case)
    if kernel.can_be_saved:
        saved = save_case(CaseRunner(kernel, Target(), Observing()), finding, tmp_path)
        runner, case = load_case(saved.replay)
        assert case.to_json() == finding.case.to_json()
        assert finding.kind in {each.kind for each in runner.run(case).findings}


def test_a_case_of_the_fourth_format_replays_its_call():
    runner, case = load_case(DATA / "formats" / "case-4.json")
    assert [each.kind for each in runner.run(case).findings] == ["wrong-value"]
    assert runner.run(case.varied(case.variation._replace(offsets=()))).ok


def test_a_pattern_can_be_excluded():
    kernel = reach("alignment", "leaky_relu")
    kernel.exclusions = [condition_on(kernel.op, "x is not 8-byte aligned")]
    summary = fuzz_kernel(kernel, cases=FEW)
    assert summary.ok and summary.excluded


def test_check_runs_what_is_named():
    assert not check_kernel(reach("placement", "mv"), n=3, k=3, w_memory="l2").ok
    assert not check_kernel(reach("in_place", "rmsnorm"), n=3, inplace=1).ok
    assert check_kernel(reach("in_place", "rmsnorm"), n=3).ok


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"align": 3}, "align can be 1 or 2"),
        ({"q_memory": "l2"}, "unknown tensor of matmul 'q'"),
        ({"inplace": 1}, "for elementwise operators and the norms"),
    ],
)
def test_a_wrong_pin_is_refused(given, message):
    with pytest.raises(Error, match=message):
        fuzz_kernel("matmul", **given)


def test_chance_alignment_in_the_plain_call_is_named(write):
    kernel = relu(write, "plain(x, y, n); if ((uintptr_t)y & 7) y[0] = -1;")
    (finding,) = fuzz_kernel(kernel, cases=60).findings
    assert finding.pattern == "only when y is not 8-byte aligned"


def test_faults_of_two_kinds_of_call_are_two_findings(write):
    kernel = relu(write, "plain(x, y, n); if ((uintptr_t)x & 7 || (uintptr_t)y >= 0x1c000000) y[0] = -1;")
    patterns = {each.pattern for each in fuzz_kernel(kernel, cases=FEW).findings}
    assert patterns == {"only when x is not 8-byte aligned", "only when y is in L2"}


def test_a_fault_of_the_plain_call_does_not_hide_one_of_another(write):
    kernel = relu(write, "plain(x, y, n); if (n % 5 == 1 || (uintptr_t)y >= 0x1c000000) y[0] = -1;")
    patterns = {each.pattern for each in fuzz_kernel(kernel, cases=FEW).findings}
    assert patterns == {"only when n % 5 = 1", "only when y is in L2"}


@pytest.mark.parametrize(
    ("body", "top", "reason"),
    [
        ("assert((uintptr_t)x % 8 == 0); plain(x, y, n);", "", "the kernel asserts"),
        ("plain(x, y, n);", "_Static_assert(NUM_CORES == 8);", "do not compile for 3 cores"),
        ("pi_cl_team_fork(8, idle, 0); plain(x, y, n);", "static void idle(void *a) {}", "forks 8 cores"),
        ("plain(x, y, n);", "#undef NUM_CORES\n#define NUM_CORES 8", "define NUM_CORES themselves"),
    ],
)
@pytest.mark.slow
def test_a_declined_variation_is_no_fault(write, body, top, reason):
    summary = fuzz_kernel(relu(write, body, top), cases=200)
    summary.is_strict = True
    assert summary.ok and summary.cases == 200
    assert any(reason in each for each in summary.reasons)


@pytest.mark.parametrize(
    ("odd", "ok"),
    [
        ('printf("Invalid n: %d\\n", n);', True),
        ("", False),
        ('volatile int mode[1]; if (mode[0]) printf("Invalid mode\\n"); else plain(x, y, n);', False),
        ('printf("odd n is not supported, so this is slow\\n"); plain(x, y, n); y[0] = -1;', False),
    ],
)
def test_only_a_spoken_refusal_is_unsupported_and_it_is_soon_not_drawn(write, odd, ok):
    summary = fuzz_kernel(relu(write, f"if (n % 2) {{ {odd} }} else plain(x, y, n);"), cases=FEW)
    assert summary.ok == ok
    if ok:
        assert list(summary.reasons) == ["the kernel declines: Invalid n: N"]
        assert summary.cases == FEW and summary.unsupported < FEW / 2


def test_a_constant_that_the_binding_leaves_out_is_not_drawn(write):
    source = "void f(const float *x, float *y, int n) { while (n--) y[n] = x[n] > 0 ? x[n] : 0.01f * x[n]; }"
    kernel = Kernel("leaky_relu", write("f.c", source), forward=lambda p, t: Call("f", t.x, t.y, p.n))
    assert fuzz_kernel(kernel, cases=60).ok


def test_a_fault_that_shrinks_far_is_not_said_to_need_all_memory(write):
    kernel = relu(write, "plain(x, y, n); if (n > 1000) y[0] = -1;")
    (finding,) = fuzz_kernel(kernel, cases=6).findings
    assert finding.case.params.n == 1001 and finding.pattern is None


MODES = """struct args { const float *x; float *y; int n, mode; };
void f(struct args *a) { for (int i = 0; i < a->n; i++) a->y[i] = a->x[i] > 0 ? a->x[i] : a->mode == 3; }"""


def test_a_setting_takes_ranges_and_lists(write):
    def kernel(modes):
        def bind(p, t):
            return Call("f", Struct("args", x=t.x, y=t.y, n=p.n))

        return Kernel("relu", write("f.c", MODES), settings={"mode": modes}, forward=bind)

    assert fuzz_kernel(kernel("0..2,4"), cases=60).ok
    assert [each.pattern for each in fuzz_kernel(kernel(range(5)), cases=60).findings] == [
        "only when mode = 3"
    ]
    assert not check_kernel(kernel([1, 3]), n=9).ok
    with pytest.raises(Error, match="must go from a whole number"):
        kernel("3..1")


FROZEN = """#include <math.h>
struct blob { float *data, *diff; int dim, W, H, C; };
struct InstNorm_args { struct blob *input, *output, *coeff; float *running_mean, *running_stdev;
                       int freeze_running_params; };
void pulp_instnorm_fp32_fw_cl(void *args) {
    struct InstNorm_args *a = args;
    int n = a->input->H * a->input->W, channels = a->input->C;
    for (int c = 0; c < channels; c++) {
        float *x = a->input->data + c * n, *w = a->coeff->data, mean = 0, squares = 0;
        for (int i = 0; i < n; i++) mean += x[i];
        mean /= n;
        for (int i = 0; i < n; i++) squares += (x[i] - mean) * (x[i] - mean);
        float deviation = sqrtf(squares / n + 1e-10f);
        if (a->freeze_running_params) { mean = a->running_mean[c]; FROZEN; }
        for (int i = 0; i < n; i++)
            a->output->data[c * n + i] = (x[i] - mean) / deviation * w[c] + w[channels + c];
    }
}"""


def test_the_switches_of_a_known_library_are_drawn(write):
    def kernel(line, **options):
        return Kernel("instancenorm", Build(write("f.c", FROZEN), define={"FROZEN": line}), **options)

    summary = fuzz_kernel(kernel("deviation = a->running_stdev[c]"), cases=60)
    assert summary.ok and not summary.zero_fields
    (finding,) = fuzz_kernel(kernel("(void)0"), cases=60).findings
    assert finding.pattern.startswith("only when freeze_running_params = 1")
    assert fuzz_kernel(kernel("(void)0", settings={"freeze_running_params": 0}), cases=60).ok


@pytest.mark.parametrize(
    ("dtype", "limits"), [("int8", (-3, 100)), ("float32", (0.1, 6)), ("float16", (0.1, math.inf))]
)
def test_an_operator_bounds_its_values_and_gets_their_ends(dtype, limits):
    op = Op(
        "same",
        [Param("n", 200)],
        lambda p: {"x": p.n, "y": p.n},
        Step(lambda p, x: {"y": x}),
        dtypes={"x": dtype, "y": dtype},
        value_ranges={"x": limits},
    )
    kinds = "exact", "real", "normal", "offset", "limits"
    drawn = [op.inputs(op.parse({}), "forward", kind, seed)["x"] for kind in kinds for seed in range(6)]
    lowest, highest = (function(float(function(x)) for x in drawn) for function in (min, max))
    assert limits[0] <= lowest < limits[0] + 1e-3 and highest <= limits[1]
    assert len(set(drawn[0])) > 5


@pytest.mark.slow
def test_other_right_answers_pass():
    assert fuzz_kernel(reach("other_subgradient", "maxpool"), data="ties", cases=60).ok
    assert not fuzz_kernel(reach("strassen", "matmul"), data="normal", cases=30).ok
    assert fuzz_kernel(reach("strassen", "matmul", scaled_tol=1e-5), cases=FEW).ok


def test_a_scaled_tolerance_is_kept_to(write):
    def passes(error):
        kernel = relu(write, f"plain(x, y, n); y[0] += {error};").changed(
            given_tolerance=Kernel("relu", scaled_tol=0.01).tolerance
        )
        return check_kernel(kernel, n=2, inputs={"x": np.float32([1, -100])}).ok

    assert passes(0.9) and not passes(1.1)
