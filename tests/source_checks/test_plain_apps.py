"""The plain build beside an app's own."""

import shlex

import pytest
from conftest import DATA

from pulp_sim import Build, Cluster, Target
from pulp_sim.findings.finding import with_symptoms
from pulp_sim.findings.plain_runs import Obstacle
from pulp_sim.model.engine import NATIVE
from pulp_sim.source_checks.runner import PlainRunner

APPS = DATA / "apps"
HIDDEN = {
    "inner_overrun": ("out-of-bounds", 20),
    "local_into_local": ("out-of-bounds", 9),
    "overlapping_copy": ("api-misuse", 17),
    "race_optimised_away": ("race", 16),
}


def run(*sources, checks=True, **options):
    with Cluster(Build(sources, include=APPS, **options), checks=checks) as cluster:
        return cluster.run(raises=False)


def found(result):
    return [(each.kind, each.line, each.from_source) for each in result.findings]


@pytest.mark.parametrize("name", HIDDEN)
@pytest.mark.parametrize(
    ("compiler", "isa"), [("clang", "rv32imfc"), pytest.param("gcc", "xgap9", marks=pytest.mark.slow)]
)
def test_a_fault_that_the_binary_hides_is_found(request, name, compiler, isa):
    cc = request.getfixturevalue("gcc") if compiler == "gcc" else compiler
    source = DATA / "plain" / f"{name}.c"
    assert found(run(source, cc=cc, isa=isa)) == [(*HIDDEN[name], True)]
    assert run(source, cc=cc, isa=isa, define=["FIXED"]).ok


def test_the_users_results_stay_and_no_checks_turns_it_off():
    checked, unchecked = (run(DATA / "plain" / "inner_overrun.c", checks=on) for on in (True, False))
    assert unchecked.ok
    assert unchecked.plain is None
    assert (checked.stdout, checked.instructions) == (b"sum 12\n", unchecked.instructions)


@pytest.mark.parametrize("name", ["shared_sum", "scratch_overrun", "unset_stride"])
def test_a_fault_of_both_builds_is_the_binarys(name):
    result = run(APPS / f"fault_{name}.c")
    assert result.plain.runs
    assert {each.from_source for each in with_symptoms(result.findings)} == {False}


def test_the_source_explains_a_failed_test(write):
    code = (
        "struct { int a[2], b; } s;\nvolatile int n = 2;\nint main(void) { s.a[n] = 1; return s.a[0] + 1; }"
    )
    (finding,) = run(write("app.c", code)).findings
    assert (finding.message, finding.line) == ("write past the end of s.a", 3)
    assert [each.kind for each in finding.symptoms] == ["app-failed"]
    assert not finding.symptoms[0].is_right_when_plain


def test_it_takes_the_branches_of_the_users_compiler(write, cc):
    code = "volatile int n = 2;\nint main(void) {\nint a[2] = {0};\n"
    code += "#ifdef __clang__\na[n] = 1;\n#else\na[-n] = 1;\n#endif\nreturn 0; }"
    assert found(run(write("app.c", code), cc=cc)) == [("out-of-bounds", 5 if cc == "clang" else 7, True)]


def test_a_file_that_only_builds_optimised_costs_only_its_own_checks(write):
    helper = (
        'static inline int add(int x, int n) { __asm__("addi %0, %0, %1" : "+r"(x) : "i"(n)); return x; }\n'
    )
    helper += "int next(int x) { return add(x, 1); }"
    main = "int next(int);\nint main(void) { int a[2] = {0}; a[next(1)] = 1; return 0; }"
    result = run(write("main.c", main), path := write("helper.c", helper))
    assert found(result) == [("out-of-bounds", 2, True)]
    assert [gap[:2] for gap in result.plain.gaps] == [(Obstacle.FILE_NOT_COMPILED, str(path))]


SMALL_STACKS = """
#include "pmsis.h"
PI_L1 static char stacks[8 * 64] __attribute__((aligned(16)));
static int depth(int n) { int above = n - 1; return n ? depth(above) + 1 : 0; }
static void work(void *to) { *(int *)to = depth(DEPTH); }
int main(void)
{
    struct pi_device cluster;
    struct pi_cluster_conf conf;
    struct pi_cluster_task task;
    int result;
    pi_cluster_conf_init(&conf);
    pi_open_from_conf(&cluster, &conf);
    pi_cluster_open(&cluster);
    pi_cluster_task(&task, work, &result);
    task.stacks = stacks, task.stack_size = task.slave_stack_size = 64;
    pi_cluster_send_task_to_cl(&cluster, &task);
    return result != DEPTH;
}
"""


@pytest.mark.parametrize(("depth", "unfinished"), [(50, 0), (5000, 1)])
def test_its_larger_frames_are_no_fault(write, depth, unfinished):
    result = run(write("app.c", SMALL_STACKS), define={"DEPTH": depth})
    assert (result.findings, result.warnings, result.plain.unfinished) == ([], [], unfinished)


def test_it_stops_at_its_budget_with_what_it_has_found(write):
    code = (
        "volatile int sink;\nint main(void) { int t[2], n; sink = n; if (t[sink & 1]) sink = 1; for (;;); }"
    )
    plain = PlainRunner(Build(write("app.c", code)), Target(), NATIVE, budget=50_000).app(None)
    assert [each.message for each in plain.faults] == ["read of uninitialised n"]
    assert plain.extent[:3] == (1, 1, 50_000)


def test_statics_that_the_optimiser_removes_are_no_fault(write):
    code = '#include "pmsis.h"\nstatic char unused[70000] __attribute__((section(".bss_l1")));\n'
    code += "static int debugging;\nint main(void) { return debugging ? *(volatile char *)unused : 0; }"
    result = run(write("app.c", code))
    assert result.ok
    assert [gap.obstacle for gap in result.plain.gaps] == [Obstacle.NOT_RUN]


def test_what_only_the_users_build_gets_wrong_is_sent_to_triage(cli, write):
    write(source := "app.c", "volatile float zero;\nint main(void) { float x = zero / zero; return x == x; }")
    report = cli.json("run", source, "--cflags=-O2 -ffast-math", "-DWORDS=two words", "--l1=32K", status=1)
    (finding,) = report["findings"]
    assert (finding["origin"], report["plain_build"]["runs"]) == ("binary", 1)
    assert "miscompile or an effect of fast-math" in finding["notes"][-1]
    options = ["-DWORDS=two words", "--cflags=-O2 -ffast-math", "--l1=32768"]
    assert shlex.split(finding["triage"]) == ["pulp-sim", "triage", source, *options]


@pytest.mark.slow
def test_that_triage_command_works(cli, write):
    write("app.c", "volatile float zero;\nint main(void) { float x = zero / zero; return x == x && ONE; }")
    (finding,) = cli.json("run", "app.c", "-DONE=1", "--cores=2", status=1)["findings"]
    assert cli.json(*shlex.split(finding["triage"])[1:], status=1)["verdict"] == "fast-math"


@pytest.mark.slow
@pytest.mark.parametrize("source", sorted(APPS.glob("clean_*.c")), ids=lambda path: path.stem)
def test_a_clean_app_stays_clean(source):
    result = run(source)
    assert (result.findings, result.plain.runs, result.plain.unfinished) == ([], 1, 0)


def test_a_plain_build_that_stops_for_lack_of_stack_says_so(write, cli):
    write(
        "a.c",
        "static int f(void) { int t[30000]; t[3] = 4; return t[3]; }\nint main(void) { return f() - 4; }",
    )
    assert "the plain build stopped in a.c, for lack of stack" in cli("run", "a.c").stderr
    assert "for lack of stack" not in cli("run", "a.c", "--cflags=-O0", status=1).stderr
