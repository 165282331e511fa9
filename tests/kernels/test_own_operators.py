"""--ops, --entry, and optional parameters."""

import json

import numpy as np
import pytest
from conftest import DATA, DEPTHWISE

from pulp_sim import Build, Call, Error, Golden, Kernel, Op, Param, Step, check_kernel, fuzz_kernel
from pulp_sim.kernels.signature import describe_step
from pulp_sim.ops.registry import all_ops
from pulp_sim.support.files import KERNELS

REQUANTISE_C = """
#include <stdint.h>
void requantise(const int8_t *x, const int8_t *w, int8_t *y, int n, int k) {
    for (int i = 0; i < n; i++) {
        int sum = 0;
        for (int j = 0; j < k; j++) sum += x[j] * w[i * k + j];
        sum >>= 7;
        y[i] = sum > 127 && !WRAPS ? 127 : sum < -128 ? -128 : sum;
    }
}
"""
REQUANTISE = """
import numpy as np
from pulp_sim import Call, Kernel, Op, Param, Step

def model(p, x, w):
    assert p.k % 2 == 0 and x.dtype == np.float64
    return {"y": np.clip((w @ x).astype(np.int64) >> 7, -128, 127)}

requantise = Op(
    "requantise",
    [Param("n", 4), Param("k", 8)],
    lambda p: {"x": p.k, "w": (p.n, p.k), "y": p.n},
    Step(model, lambda p, t: Call("requantise", t.x, t.w, t.y, p.n, p.k)),
    dtypes={"x": "int8", "w": "int8", "y": np.int8},
    valid=lambda p: p.k % 2 == 0,
)
kernel = Kernel("requantise", "requantise.c")
"""


@pytest.fixture
def ops(write):
    write("lib/requantise.c", REQUANTISE_C)
    return ["--ops", write("lib/ops.py", REQUANTISE)]


def test_every_verb_takes_an_integer_operator(cli, ops):
    right = [*ops, "-DWRAPS=0"]
    assert cli.json("check", *right)["verdict"] == "pass"
    assert cli.json("fuzz", "requantise", "--cases", 100, "--jobs", 2, *right)["cases"] == 100
    assert cli.json("bench", "requantise", *right)["results"][0]["cycles"] > 0
    assert (
        "void requantise(const int8_t *x, const int8_t *w, int8_t *y, int n, int k)"
        in cli("list", "requantise", *ops).stdout
    )
    assert "not a valid shape" in cli.error("check", "requantise", "k=3", *right)


def test_a_saved_case_names_its_python_and_runs_it_once_trusted(cli, ops):
    (finding,) = cli.json("fuzz", *ops, "-DWRAPS=1", "--cases", 100, status=1)["findings"]
    assert json.loads((cli.folder / finding["replay"]).read_text())["format"] == 4
    assert "lib/ops.py" in cli.error("replay", finding["replay"])
    cli("trust")
    cli("replay", finding["replay"], status=1)
    cli("replay", finding["replay"], "-DWRAPS=0")


def test_a_golden_file_never_runs_python(cli, ops, write):
    cli("golden", "requantise", *ops, "-o", "g.npz")
    cli("golden", "requantise", *ops, "-o", "g.h")
    cli("check", "--golden", "g.npz", *ops, "-DWRAPS=0")
    ops[1].write_text("open('ran', 'w')")
    assert "add --ops ops.py" in cli.error("check", "--golden", "g.npz")
    y = Golden.load(cli.folder / "g.npz").outputs["y"]
    np.savez(cli.folder / "board.npz", y=y ^ 1)
    cli("golden", "g.npz", "--compare", "board.npz", status=1)
    assert not (cli.folder / "ran").exists()
    cli("run", write("app.c", '#include "g.h"\nint main(void) { return golden_check_y(golden_y); }'))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("(w @ x)", "(x @ w @ z)", "ops.py:7: a mistake in the model"),
        ("-128, 127)", "-128, 128)", "ops.py:5: a mistake in the model"),
        ("t.x, t.w,", "t.x, t.v,", "ops.py:13: a mistake in the binding"),
        ("p.n, p.k))", "p.n))", "ops.py:13: a mistake in the binding"),
        ('"y": p.n}', '"y": p.m}', "ops.py:12: a mistake in the shapes"),
        ("def model(p, x, w):", "def model(p, x, w)", "ops.py:5: a mistake in lib/ops.py: SyntaxError"),
        ("def model(", "\0def model(", "error: a mistake in lib/ops.py"),
    ],
)
def test_a_mistake_is_reported_with_its_line(cli, ops, old, new, words):
    ops[1].write_text(REQUANTISE.replace(old, new))
    assert words in cli.error("fuzz", *ops, "-DWRAPS=0", "--cases", 100)


def test_a_derived_bound_tells_rounding_from_an_approximation(write):
    source = write(
        "silu.c", "#include <math.h>\nvoid f(const float *x, float *y) { *y = *x / (1 + EXP(-*x)); }"
    )
    step = Step(lambda p, x: {"y": x / (1 + np.exp(-x))}, lambda p, t: Call("f", t.x, t.y), bound="derived")
    silu = Op("silu", [Param("unused", 1)], lambda p: {"x": 1, "y": 1}, step)
    results = [
        check_kernel(Kernel(silu, Build(source, define={"EXP": e})), data="real").ok
        for e in ("expf", "1.0001f*expf")
    ]
    assert results == [True, False]
    with pytest.raises(Error, match=r"no bound can be derived for np\.sin"):
        Golden.make(Op("sine", [], silu.shapes, Step(lambda p, x: {"y": np.sin(x)}, bound="derived")))


VARIANTS = """
#include "pmsis.h"
struct matMul_args { float *A, *B, *C; int N, M, K; };
struct other_args { int x; };
#define MM(name, first, step, terms) void name(void *arg) { struct matMul_args *a = arg; \\
    for (int at = first; at < a->N * a->M; at += step) { float sum = 0; \\
        for (int k = 0; k < terms; k++) sum += a->A[at / a->M * a->K + k] * a->B[k * a->M + at % a->M]; \\
        a->C[at] = sum; } }
MM(mm_alone, pi_core_id() ? 1 << 30 : 0, 1, a->K)
MM(mm_shared, pi_core_id(), NUM_CORES, a->K)
MM(mm_even, pi_core_id(), NUM_CORES, (a->K & ~1))
void mm_other(void *arg) { struct other_args *a = arg; a->x = 1; }
float sigmoid(float x) { return x; }
"""


def test_entry_checks_each_match_and_bench_ranks_them(cli, write):
    variants = ["--kernels", write("mm.c", VARIANTS), "--entry", "mm_*"]
    report = cli.json("check", "matmul", *variants, status=1)
    assert [finding["case"]["entry"] for finding in report["findings"]] == ["mm_even"]
    assert any("mm_other takes struct other_args" in reason for reason in report["unsupported_reasons"])
    cli("replay", report["findings"][0]["replay"], status=1)
    ranked = cli.json("bench", "matmul", "n=8", "k=5", "m=8", *variants, status=1)["results"]
    assert [(each["rank"], each["entry"]) for each in ranked] == [(1, "mm_shared"), (2, "mm_alone")]


def test_a_function_that_only_shares_a_name_is_not_called(write):
    summary = check_kernel(Kernel("sigmoid", write("mm.c", VARIANTS)), n=3, step="forward")
    assert list(summary.reasons) == ["sigmoid(x) does not take the operator's 3 arguments"]


@pytest.mark.parametrize("named", [{}, {"dilation": "1..3"}])
@pytest.mark.slow
def test_an_ignored_dilation_is_found(named):
    for define in [], ["FIXED"]:
        kernel = Kernel("depthwise", Build(DATA / "values" / "dilation_ignored.c", define=define))
        assert fuzz_kernel(kernel, step="forward", cases=200, **named).ok == bool(define)
        assert check_kernel(kernel, step="forward").ok == bool(define)


def test_a_kernel_never_sees_an_optional_parameter_that_it_lacks():
    summary = fuzz_kernel(Kernel("depthwise", DEPTHWISE), cases=200, layout="chw")
    assert (summary.ok, summary.unsupported) == (True, 0)
    assert "no field dilation" in check_kernel(Kernel("depthwise", DEPTHWISE), dilation=2).why_nothing_ran()
    seen = set()

    def binding(p, t):
        seen.add((p.dtype, p.pad))
        return Kernel("maxpool").call("forward", p, t)

    fuzz_kernel(Kernel("maxpool", KERNELS / "pooling" / "pooling.c", forward=binding), cases=100).assert_ok()
    assert seen == {("float32", (0, 0, 0, 0))}


def test_the_signatures_that_list_shows_are_those_of_the_library(write):
    shown = [
        describe_step(Kernel(op), step, op.parse({})).signature
        for op in all_ops().values()
        for step in op.steps
    ]
    plain = [
        line.replace("void *unused", "const float *unused")
        for line in shown
        if not line.startswith("void batchnorm(")
    ]
    assert Build(write("all.c", '#include "kernels.h"\n' + ";\n".join(plain) + ";"), include=KERNELS).objects(
        8
    )


def elementwise(write, dtypes, c_types, model, expression, **rule):
    source = f"void f(const {c_types[0]} *x, {c_types[1]} *y) {{ *y = {expression}; }}"
    step = Step(lambda p, x: {"y": model(x)}, lambda p, t: Call("f", t.x, t.y), **rule)
    op = Op("f", [Param("unused", 1)], lambda p: {"x": 1, "y": 1}, step, dtypes=dtypes)
    return fuzz_kernel(Kernel(op, Build(write("f.c", source))), cases=100)


@pytest.mark.parametrize(("x", "c_type"), [("float16", "_Float16"), ("float32", "float")])
def test_a_derived_bound_follows_the_types_of_the_tensors(write, x, c_type):
    arguments = write, {"x": x, "y": "float16"}, (c_type, "_Float16"), lambda x: x / 3
    assert elementwise(*arguments, "*x / 3", bound="derived").ok
    assert not elementwise(*arguments, "*x / 3.03f", bound="derived").ok


def test_a_64_bit_result_of_narrow_inputs_is_exact(write):
    arguments = write, {"x": "int32", "y": "int64"}, ("int", "long long"), lambda x: x * x
    assert elementwise(*arguments, "(long long)*x * *x").ok
    assert not elementwise(*arguments, "(double)*x * *x").ok


def test_a_function_without_a_derived_bound_is_named(write):
    with pytest.raises(Error, match="no bound can be derived"):
        elementwise(write, {}, ("float", "float"), lambda x: np.where([1], x, 0), "*x", bound="derived")


def test_what_an_operators_file_prints_stays_out_of_the_json(cli, ops):
    ops[1].write_text(f"print('hello')\n{REQUANTISE}")
    done = cli("check", *ops, "-DWRAPS=0", "--json")
    assert (done.stdout[0], "hello" in done.stderr) == ("{", True)
