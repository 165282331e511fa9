import re

import numpy as np
import pytest
from conftest import DATA, DEPTHWISE

from pulp_sim import Build, In, Kernel, Out, Scratch, check_kernel
from pulp_sim.sim.cluster import Cluster
from pulp_sim.support.text import short_path

APPS = DATA / "apps"
LEVELS = [pytest.param("-O0", marks=pytest.mark.slow), "-O3 -ffast-math"]


def run(name, cc="clang", cflags="-O3 -ffast-math", **options):
    with Cluster(Build(APPS / name, cc=cc, cflags=cflags), max_instructions=5_000_000, **options) as cluster:
        return cluster.run(raises=False)


@pytest.mark.parametrize("cflags", LEVELS)
@pytest.mark.parametrize("name", sorted(path.name for path in APPS.glob("fault_*.c")))
def test_each_fault_gives_its_finding_and_no_other(name, cc, cflags):
    lines = (APPS / name).read_text().splitlines()
    marks = {
        n: found[1] for n, line in enumerate(lines, 1) if (found := re.search(r"expect: ([\w-]+)", line))
    }
    findings = run(name, cc, cflags).findings
    assert {finding.kind for finding in findings} == set(marks.values())
    for finding in findings:
        assert finding.file == str(APPS / name)
        assert finding.line in marks or list(marks) == [1]


@pytest.mark.parametrize("cflags", LEVELS)
@pytest.mark.parametrize("name", sorted(path.name for path in APPS.glob("clean_*.c")))
def test_each_clean_app_passes(name, cc, cflags):
    result = run(name, cc, cflags)
    result.assert_ok()
    expected = re.findall(r"warns: ([\w-]+)", (APPS / name).read_text())
    assert {warning.kind for warning in result.warnings} == {
        *expected,
        *["repeated-stores"] * ("same" in name),
    }


@pytest.mark.parametrize("name", ["fault_shared_sum.c", "fault_scratch_overrun.c", "fault_double_free.c"])
def test_without_checks_these_go_unseen(name):
    assert run(name, checks=False).ok


@pytest.mark.parametrize(
    ("name", "kind", "line"),
    [
        ("fault_wild_pointer.c", "out-of-bounds", 9),
        ("fault_hardware_loop.c", "illegal-instruction", 6),
        ("fault_idle_core_skips_barrier.c", "deadlock", 11),
        ("fault_endless_loop.c", "hang", 9),
    ],
)
def test_what_stops_a_run_is_placed_even_without_checks(name, kind, line):
    (finding,) = run(name, checks=False).findings
    assert (finding.kind, finding.core, finding.line) == (kind, 0, line)


@pytest.mark.parametrize("cflags", LEVELS)
def test_an_unset_field_is_named(cc, cflags):
    (finding,) = run("fault_unset_stride.c", cc, cflags).findings
    assert "job.stride" in finding.message


def test_a_lock_hides_no_race_when_timing_is_on():
    assert {finding.kind for finding in run("fault_lock_hides_race.c", timing=True).findings} == {"race"}


def test_a_test_that_fails_on_every_fill_still_gets_its_cause(write, cc):
    source = """#include "pmsis.h"
    int main(void) {
        volatile float *y = pi_l2_malloc(4);
        if (*y * 3 != 0.5f) puts("NOT MATCHING");
    }"""
    result = Cluster(Build(write("app.c", source), cc=cc)).run(fail_on="NOT", raises=False)
    assert [(f.kind, f.line) for f in result.findings] == [("uninitialised", 4)]
    assert [(f.kind, f.line) for f in result.findings[0].symptoms] == [("app-failed", 4)]


def test_a_race_names_both_cores_and_both_lines():
    (race,) = run("fault_missing_barrier.c").findings
    assert (race.buffer, race.core, race.line) == ("stage", 1, 10)
    assert (race.other.core, race.other.frames[0].line, race.count) == (0, 9, 7)


def test_a_block_is_reported_with_where_it_was_allocated():
    (finding,) = run("fault_pool_block_too_small.c").findings
    assert "offset 128 of an object with 128 bytes" in str(finding)
    assert re.search(r"allocated by core 0, .*too_small.c:10", str(finding))


def test_a_deadlock_says_who_waits_and_who_left():
    text = str(run("fault_idle_core_skips_barrier.c").findings[0])
    assert "cores 0, 1, 2, 3, 4: waiting at the barrier" in text
    assert "cores 5, 6, 7: left" in text


def test_the_overflow_is_on_a_worker_and_peaks_are_reported(cc):
    result = run("fault_big_local_array.c", cc)
    assert result.findings[0].core == 1
    assert all(1600 <= result.stack_peaks[core] < 1700 for core in range(8))


def test_the_call_chain_has_inlined_frames(write, cc):
    source = write(
        "chain.c",
        """static inline __attribute__((always_inline)) float at(const float *x, int i) { return x[i] + 1; }
        __attribute__((noinline)) float last(const float *x, int n) { return at(x, n); }
        float twice(const float *x, int n) { return 2 * last(x, n); }""",
    )
    (finding,) = Cluster(Build(source, cc=cc)).call("twice", np.ones(4, "f4"), 4, raises=False).findings
    frames = [(frame.function, frame.line, frame.inlined) for frame in finding.site.frames]
    assert frames == [("at", 1, True), ("last", 2, False), ("twice", 3, False)]
    assert "x[4] of a tensor with 4 elements" in str(finding)


@pytest.mark.parametrize(
    ("body", "kind", "buffer"),
    [
        ("x[1] = 0; y[0] = y[1] = 1;", "input-modified", "x"),
        ("y[0] = 1;", "uninitialised", "y"),
        ("y[0] = y[1] = scratch[0];", "uninitialised", "scratch"),
        ("y[0] = y[1] = scratch[2] = 1;", "out-of-bounds", "scratch"),
    ],
)
def test_roles_of_buffers(write, body, kind, buffer):
    cluster = Cluster(write("k.c", f"void k(float *x, float *y, float *scratch) {{ {body} }}"))
    (finding,) = cluster.call("k", In(np.ones(2, "f4")), Out(2), Scratch(2), raises=False).findings
    assert (finding.kind, finding.buffer) == (kind, buffer)


def test_of_two_undefined_loads_only_the_one_that_matters_is_reported(write):
    source = """void k(volatile unsigned *scratch, unsigned *y, unsigned zero) {
        y[0] = scratch[0] & zero;
        y[1] = scratch[1];
    }"""
    result = Cluster(write("k.c", source)).call("k", Scratch(2, "u4"), Out(2, "u4"), 0, raises=False)
    assert [finding.line for finding in result.findings] == [3]


@pytest.mark.parametrize(
    ("defect", "kind", "buffer", "code"),
    [(1, "out-of-bounds", "x", "sum += x->data[(c * x->H + i * a"), (4, "uninitialised", "dw", "? *dw")],
)
@pytest.mark.parametrize("cflags", LEVELS)
def test_planted_defects_are_found_at_their_line(cc, cflags, defect, kind, buffer, code):
    kernel = Kernel("depthwise", Build(DEPTHWISE, cc=cc, cflags=cflags, define={"DEFECT": defect}))
    finding = check_kernel(kernel, step="weight_grad", h=1, k=3, stride=2, pad=1).findings[0]
    assert (finding.kind, finding.buffer) == (kind, buffer)
    # When it optimises, clang moves the load of dw and gives it no line; the loop that it moved to is shown.
    moved = (defect, cc) == (4, "clang") and cflags != "-O0"
    assert code in DEPTHWISE.read_text().splitlines()[finding.line - 1 - moved]
    assert (f"near {short_path(DEPTHWISE)}" in str(finding)) == moved


def test_a_store_that_stands_for_two_keeps_one_of_their_lines(write, cc):
    source = """void k(float *y, int n, float a) {
        if (a > 0)
            y[n] = a * a;
        else
            y[n] = a + 3;
    }"""
    (finding,) = (
        Cluster(Build(write("k.c", source), cc=cc)).call("k", Scratch(2), 2, 1, raises=False).findings
    )
    assert finding.line in (3, 5)
    assert "near" not in str(finding.site).split()
