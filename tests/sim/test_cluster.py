import shutil
import textwrap

import numpy as np
import pytest
from conftest import ROOT

import pulp_sim
from pulp_sim import Build, Cluster, DoesNotFit, Error, Failure, In, InOut, Out, Struct, Target, Unsupported

SOURCE = """
#include "pmsis.h"
enum mode { PLAIN, DOUBLED = 7 };
struct view { int n; const float *data; };
typedef struct { char tag; double bias; struct view in, *other; enum mode mode; unsigned on : 1, shift : 3;
                 float taps[3]; float *out; float (*finish)(float); } job;
float negate(float x) { return -x; }
void apply(void *arg) {
    job *j = arg;
    for (int i = 0; i < j->in.n; i++)
        j->out[i] = j->finish((j->in.data[i] + j->other->data[i]) * j->taps[2] * (j->mode == DOUBLED ? 2 : 1)
                              + (float)j->bias + j->tag + (j->on << j->shift));
}
double many(int a, float b, long long c, short d, double e,
            int f, int g, double h, unsigned char i, long long j)
{ return (double)a + b + c + d + e + f + g + h + i + j; }
float by_value(job j) { return j.taps[1]; }
int same(const float *a, float *b) { b[0] += 1; return a == b; }
unsigned where(const float *x) { return (unsigned)x >> 24; }
void ids(int *y) { y[pi_core_id()] = 10 * pi_core_id() + NUM_CORES; }
int counter(void) { static int calls; return ++calls; }
void overrun(float *y) { y[3] = 1; }
__attribute__((used)) static void hidden(void) {}
void unreachable(void) { extern void missing(void); missing(); }
"""
X = np.arange(4, dtype=np.float32)


@pytest.fixture
def source(write):
    return write("api.c", SOURCE)


def job(**changes):
    fields = {"tag": 1, "bias": 0.5, "in": {"n": 4, "data": X}, "other": {"data": X + 1}, "mode": "DOUBLED"}
    fields |= {"on": 1, "shift": 3, "taps": [0, 7, 3], "out": Out(4), "finish": "negate"}
    return Struct("job", **fields | changes)


@pytest.mark.parametrize("cflags", ["-O3 -ffast-math", "-O1 -gdwarf-4", "-O2 -march=rv32imc"])
def test_structs_and_scalars_follow_the_guests_layout(source, cc, cflags):
    cluster = Cluster(Build(source, cc=cc, cflags=cflags))
    np.testing.assert_array_equal(cluster.call("apply", job())["out"], -((2 * X + 1) * 6 + 9.5))
    assert cluster.call("many", -1, 0.5, 1 << 40, -3, 0.25, 4, 5, 0.125, 255, -(1 << 33)).value == (
        (1 << 40) - (1 << 33) + 260.875
    )
    assert cluster.call("by_value", {"taps": [0, 7]}).value == 7
    assert cluster.call("negate", 1.5).value == -1.5


def test_the_same_array_twice_is_one_buffer_and_is_not_changed(source):
    cluster = Cluster(source)
    result = cluster.call("same", X, X)
    assert (result.value, result["b"][0], X[0]) == (1, 1, 0)
    assert cluster.call("same", X, X.copy()).value == 0


def test_buffers_go_where_they_are_declared(source):
    cluster = Cluster(source)
    assert [cluster.call("where", In(X, memory=memory)).value for memory in ("l1", "l2")] == [0x10, 0x1C]


@pytest.mark.parametrize("cores", [1, 5, 16])
def test_a_team_call_runs_on_every_core(source, cores):
    result = Cluster(source, cores=cores).call("ids", Out(cores, np.int32), team=True)
    assert list(result["y"]) == [10 * core + cores for core in range(cores)]
    assert len(set(result.instructions_by_core)) == 1
    assert result.instructions == cores * result.instructions_by_core[0] > 0


def test_every_call_starts_afresh(source):
    cluster = Cluster(source)
    assert [cluster.call("counter").value for _ in range(3)] == [1, 1, 1]


def test_assembly_is_called_without_debug_types(write, cc):
    source = write("add.S", ".globl add3\nadd3: add a0, a0, a1\nlw a2, 4(a2)\nadd a0, a0, a2\nret\n")
    for checks in (True, False):
        result = Cluster(Build(source, cc=cc), checks=checks).call("add3", 1, 2, np.int32([0, 30]))
        assert (result.value, result.instructions) == (33, 4 + 2)  # two more return to the host


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (("apply", job(shfit=1)), Error, "did you mean 'shift'"),
        (("apply", job(mode="DOUBLE")), Error, "did you mean 'DOUBLED'"),
        (("apply", job(shift=8)), Error, "3 bits"),
        (("apply", {"tag": 1}), Error, "void pointer"),
        (("apply", Struct("jbo")), Error, "did you mean 'job'"),
        (("where", X.astype(np.float64)), Error, "float64"),
        (("where", X.astype(np.int32)), Error, "takes float"),
        (("where", [1.0, 2.0]), Error, "pass an array"),
        (("where",), Error, "takes 1 argument, not 0"),
        (("where", np.zeros(20_000, "f4")), DoesNotFit, "--l1"),
        (("overrun", Out(1 << 40)), DoesNotFit, "bytes of L1"),
        (("many", 1 << 31, *[0] * 9), Error, "cannot hold"),
        (("many", 1.5, *[0] * 9), Error, "cannot be made from float"),
        (("negat", 1), Unsupported, "did you mean 'negate'"),
        (("hidden",), Unsupported, "static"),
        (("unreachable",), pulp_sim.BuildError, "missing is undefined"),
    ],
)
def test_bad_arguments_are_named(source, call, error, words):
    with pytest.raises(error, match=words):
        Cluster(source).call(*call)


def test_a_finding_is_a_failed_assertion(source):
    with pytest.raises(AssertionError, match=r"write past the end of y[^$]*api.c:\d+ in overrun") as caught:
        Cluster(source).call("overrun", InOut(X[:3].copy()))
    assert isinstance(caught.value, Failure)


def test_a_target_sets_the_memory(source):
    assert Cluster(source, target=Target(l1=128 << 10)).call("where", np.zeros(20_000, "f4")).l1_peak > 80_000


def test_every_public_name_exists():
    assert all(getattr(pulp_sim, name).__name__ == name for name in pulp_sim.__all__)


def test_a_dropped_cluster_frees_its_emulator_without_a_collection(write, closed_emulators):
    cluster = Cluster(write("f.c", "int f(void) { return 5; }"))
    assert (cluster.call("f").value, len(closed_emulators)) == (5, 0)
    del cluster
    assert len(closed_emulators) == 1


@pytest.mark.slow
def test_the_example_passes_under_the_plugin(pytester, cc):
    shutil.copytree(ROOT / "examples" / "user_kernel", pytester.path / "example")
    pytester.runpytest_subprocess("example", "--pulp-cc", cc, "--pulp-cores", "3").assert_outcomes(passed=3)


@pytest.mark.slow
def test_the_plugin_passes_its_options_and_shows_the_finding(pytester):
    pytester.makefile(
        ".c", k="int cores(void) { return NUM_CORES * FACTOR; }\nvoid bad(int *y) { y[1] = 0; }"
    )
    tests = """
        from pulp_sim import Out
        def test_options(cluster): assert cluster("k.c").call("cores").value == 10
        def test_finding(cluster): cluster("k.c").call("bad", Out(1, "i4"))
    """
    pytester.makepyfile(textwrap.dedent(tests))
    result = pytester.runpytest_subprocess("--pulp-cores", "5", "--pulp-cflags=-O1 -DFACTOR=2")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*write past the end of y*", "*core 0, k.c:2 in bad*"])
