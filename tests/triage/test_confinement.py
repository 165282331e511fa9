"""The host's build can compute and print, and nothing else."""

from pathlib import Path

import pytest

from pulp_sim import Build, Target
from pulp_sim.build import host
from pulp_sim.report.triage import triage_json
from pulp_sim.triage.confinement import Unavailable, process
from pulp_sim.triage.host_run import HostRun, run_on_host
from pulp_sim.triage.inquiry import triage
from pulp_sim.triage.trials import App

HEADERS = "".join(f"#include <{name}.h>\n" for name in ("assert", "math", "stdio", "stdlib", "string"))
CREATORS = {
    "main": "int main(void) { CREATE; return 0; }",
    "constructor": "__attribute__((constructor)) void early(void) { CREATE; } int main(void) { return 0; }",
    "destructor": "__attribute__((destructor)) void late(void) { CREATE; } int main(void) { return 0; }",
    "ifunc": """static int zero(void) { return 0; }
        static int (*choose(void))(void) { CREATE; return zero; }
        int chosen(void) __attribute__((ifunc("choose")));
        int main(void) { return chosen(); }""",
}


@pytest.fixture
def app_of(write):
    return lambda text: App(Build(write("app.c", HEADERS + text)), Target(), None, None)


@pytest.fixture
def made(tmp_path):
    return tmp_path / "made"


@pytest.fixture
def creator(app_of, made):
    """The emulator has no files, so only the host's build tries."""
    create = f'#ifdef __riscv\n#define CREATE\n#else\n#define CREATE fopen("{made}", "w")\n#endif\n'
    return lambda place: app_of(create + CREATORS[place])


@pytest.mark.parametrize("place", CREATORS)
def test_no_code_of_the_program_can_create_a_file(creator, made, place):
    with pytest.raises(Unavailable, match="stopped at a system call"):
        run_on_host(creator(place))
    assert not made.exists()


@pytest.mark.parametrize("place", ["main", "constructor"])
def test_triage_gives_its_verdict_without_the_host(cli, creator, made, place):
    report = cli.json("triage", *creator(place).build.sources)
    assert (report["verdict"], report["host"], made.exists()) == ("not-reproduced", None, False)
    assert "the host's build is skipped: it was stopped at a system call" in "".join(report["evidence"])


def test_the_program_does_not_run_where_the_system_refuses_the_filter(creator, made, write, monkeypatch):
    refusing = write("prctl.c", "#include <errno.h>\nint prctl(void) { errno = EINVAL; return -1; }")
    sources = [*Path(process.__file__).parent.glob("*.c"), refusing]
    launcher = host.shared_library(sources, ["-std=c11", "-Wall", "-Wextra", "-Werror"])
    monkeypatch.setattr(process, "_launcher", lambda: launcher)
    report = triage_json(triage(creator("constructor"), lambda stage: None), 0)
    assert (report["verdict"], report["host"], made.exists()) == ("not-reproduced", None, False)
    assert "the host's build is skipped: it cannot be confined here" in "".join(report["evidence"])


def test_an_ordinary_program_has_all_that_it_needs(app_of):
    source = """
    static _Thread_local int order;
    static _Alignas(8192) char aligned[3];
    static int (*print)(const char *, ...) = printf;
    __attribute__((constructor)) static void early(void) { order = 7; }
    __attribute__((destructor)) static void late(void) { puts("end"); }
    static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
    int main(void) {
        int *numbers = realloc(malloc(1 << 20), 8 << 20);
        volatile _Complex float z = 2;
        char *volatile place = aligned;
        for (int n = 0; n < 5000; n++) numbers[n] = 5000 - n;
        qsort(numbers, 5000, sizeof(int), ascending);
        fputs("start\\n", stderr);
        int misplaced = (size_t)place % 8192;
        print("%d %d %.3f %g %d\\n", order, numbers[0], expf(order), (float)(z * z), misplaced);
        free(numbers);
        return 0;
    }"""
    assert run_on_host(app_of(source)) == HostRun(True, "start\n7 1 1096.633 4 0\nend\n")


def test_the_environment_is_empty(app_of, monkeypatch):
    monkeypatch.setenv("PRIVATE", "1")
    assert run_on_host(app_of("extern char **environ; int main(void) { return environ && *environ; }")).passes


@pytest.mark.parametrize(
    "body",
    [
        "return 3;",
        "assert(0);",
        "abort();",
        "return *(volatile int *)0;",
        'for (;;) printf("%4000d", 1);',
        "return !malloc(2000000000);",
    ],
)
def test_a_failure_or_an_exceeded_limit_is_a_wrong_result(app_of, body):
    assert run_on_host(app_of(f"int main(void) {{ {body} }}")) == HostRun(False)


def test_a_program_that_needs_a_missing_function_has_no_result(app_of):
    assert run_on_host(app_of("int pi_core_id(void); int main(void) { return pi_core_id(); }")) is None
