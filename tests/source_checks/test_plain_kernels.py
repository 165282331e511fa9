"""The plain build in check, fuzz, replay and the gate."""

import pytest
from conftest import DATA

from pulp_sim import Build, Kernel, check_kernel, fuzz_kernel
from pulp_sim.cases import plain

UNSET = DATA / "plain" / "uninitialised_register.c"
RELU = """
void relu(const float *x, float *y, int n)
{
    struct { float tile[8], scale[9]; } s = {.scale = {1}};
    for (int i = 0; i < n; i++) {
        %s
        y[i] = x[i] > 0 ? x[i] * s.scale[0] : 0;
    }
}
"""
SILENT = "s.scale[i % 9 + 1] = 0;"
POLLING = """
#include "pmsis.h"
static struct job { float first; volatile int is_ready; } job;
static inline int is_ready(struct job *j) { return j->is_ready; }
void relu(const float *x, float *y, int n)
{
    if (pi_core_id() == 1) {
        job.first = x[0];
        __asm__ volatile("" ::: "memory");
        job.is_ready = 1;
    } else if (pi_core_id() == 0) {
        while (!is_ready(&job))
            ;
        __asm__ volatile("" ::: "memory");
        for (int i = 0; i < n; i++)
            y[i] = x[i] > 0 ? i ? x[i] : job.first : 0;
    }
    pi_cl_team_barrier();
    if (pi_core_id() == 0)
        job.is_ready = 0;
    pi_cl_team_barrier();
}
"""


def fuzz(source, **options):
    return fuzz_kernel(Kernel("relu", source), step="forward", **{"cases": 100} | options)


def test_an_unset_variable_in_a_register_is_named_and_replayed(cli):
    report = cli.json("fuzz", "mse", "--kernels", UNSET, "--cases=50", status=1)
    (finding,) = report["findings"]
    assert (finding["message"], finding["line"]) == ("read of uninitialised sum", 12)
    assert (finding["origin"], finding["case"]["params"]) == ("source", {"n": 1})
    assert 0 < report["plain_build"]["runs"] < 50
    assert cli.json("replay", finding["replay"], status=1)["findings"][0]["message"] == finding["message"]
    assert check_kernel(Kernel("mse", Build(UNSET, define=["FIXED"])), n=9).ok


def test_a_fault_of_the_source_is_shrunk_alike_for_any_number_of_jobs(write):
    source = write("relu.c", RELU % SILENT)
    one, two = (fuzz(source, jobs=jobs) for jobs in (1, 2))
    assert [(f.message, f.case.params["n"]) for f in one.findings] == [("write past the end of s.scale", 9)]
    assert (list(map(str, one.findings)), one.plain) == (list(map(str, two.findings)), two.plain)


@pytest.mark.parametrize("verb", [check_kernel, fuzz_kernel])
def test_wrong_values_are_listed_under_their_cause_in_the_source(write, monkeypatch, verb):
    """Even if the plain build's share has no such case."""
    for name in "_FOR_EACH_STEP", "_FOR_EACH_DRAW", "_LEAST_SHARE":
        monkeypatch.setattr(plain, name, 0)
    source = write("relu.c", RELU % "((volatile float *)s.tile)[n > 20 ? 8 : 0] = 2;")
    (finding,) = verb(Kernel("relu", source), step="forward").findings
    assert (finding.message, finding.from_source) == ("write past the end of s.tile", True)
    assert "wrong-value" in [each.kind for each in finding.symptoms]


@pytest.mark.parametrize(("condition", "is_right"), [("defined __FAST_MATH__", True), ("1", False)])
def test_a_wrong_value_says_whether_the_plain_build_is_right(write, condition, is_right):
    (finding,) = fuzz(write("relu.c", RELU % f"\n#if {condition}\ns.scale[0] = 2;\n#endif")).findings
    assert (finding.kind, finding.is_right_when_plain) == ("wrong-value", is_right)


def test_a_polled_flag_is_no_race(write):
    summary = check_kernel(Kernel("relu", write("relu.c", POLLING)), n=5, step="forward")
    assert summary.ok
    assert summary.plain.runs == summary.cases


def test_the_gate_knows_a_fault_of_the_source_and_sees_a_new_one(write, tmp_path):
    known, old = tmp_path / "known.json", "float unset, copy = unset;"
    source = write("relu.c", RELU % old)
    assert len(fuzz(source, save_known=known).known) == 1
    for seed in 0, 1:
        again = fuzz(source, known=known, seed=seed)
        assert (again.findings, len(again.known), again.fixed) == ([], 1, [])
    write("relu.c", RELU % f"{old} float other, second = other;")  # which gives the same binary
    assert [f.message for f in fuzz(source, known=known, seed=1).findings] == ["read of uninitialised other"]
    write("relu.c", RELU % "")
    assert len(fuzz(source, known=known).fixed) == 1


def test_an_output_that_is_left_unwritten_is_not_put_under_a_fault_of_the_source(write):
    source = write("relu.c", RELU % f"{SILENT} if (i == 11) continue;")
    messages = {each.message for each in fuzz(source).findings}
    assert messages == {"write past the end of s.scale", "y is left unwritten"}
