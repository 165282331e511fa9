import shutil
import subprocess

import pytest
from conftest import ROOT

from pulp_sim import Build, Target
from pulp_sim.sim.cluster import Cluster
from pulp_sim.triage.printout import Printout
from pulp_sim.triage.trials import App, Recipe


@pytest.mark.parametrize(
    ("expected", "printed", "is_right"),
    [
        ("0", "2", False),
        ("sum 1000000", "sum 1000001", False),
        ("crc 0x12345678", "crc 0x12345679", False),
        ("a\nb", "a", False),
        ("a\nb", "b\na", False),
        ("1.5", "nan", False),
        ("2.0", "2.1", False),
        ("0.500000", "0.510000", False),
        ("at 0x1c001000", "at 0x0", False),
        ("at 0x1c001000 10000040 469766144", "at 0x1c002ff0 10000a80 469766400", True),
        ("3.141593 2 -0.000", "3.141592 2.00001 0.000", True),
        ("error 0 1.24", "error 1.2e-07 1.25", True),
        ("nan", "-nan", True),
    ],
)
def test_what_may_differ(expected, printed, is_right):
    assert (Printout(expected).difference(printed) is None) == is_right


def test_the_cores_of_a_team_may_print_in_any_order():
    printout = Printout("core 0: 5\ncore 1: 6", in_any_order=True)
    assert not printout.difference("core 1: 6\ncore 0: 5")
    assert printout.difference("core 1: 5\ncore 0: 6")


def test_counts_of_cycles_may_differ_and_a_result_beside_them_may_not(write):
    source = """#include "pmsis.h"
    int main(void) { int sum = 0; pi_perf_conf(1 << PI_PERF_INSTR); pi_perf_start();
        for (int n = 0; n < 50; n++) sum += n;
        unsigned time = pi_perf_read(PI_PERF_CYCLES);
        printf("%6u %d %f\\n", time, sum + OFF, (float)pi_perf_read(PI_PERF_INSTR) / time); return 0; }"""
    app = App(Build(write("app.c", source)), Target(), None, None)
    app.expected = app.printout_of(Recipe("clang", ("-O0", "-DOFF=0")))
    assert [app.trial(Recipe("clang", ("-O2", f"-DOFF={off}"))).ok for off in (0, 1)] == [True, False]


@pytest.fixture
def only_prints(write):
    source = (ROOT / "examples" / "miscompiles" / "overlap_add_pairs.c").read_text()
    main = '#undef main\n#include <stdio.h>\nint main(void) { printf("%d\\n", check()); return 0; }'
    return write("app.c", f"#define main check\n{source}\n{main}")


@pytest.mark.slow
def test_a_miscompile_that_only_prints_its_result(cli, only_prints, faulty_gcc):
    report = cli.json("triage", only_prints, status=1)
    assert (report["verdict"], report["host"]) == ("miscompile", True)
    assert 'where an unoptimised build prints "0"' in report["evidence"][0]


@pytest.mark.slow
def test_a_miscompile_that_only_prints_its_result_is_reduced(cli, only_prints, faulty_gcc, tmp_path):
    (tmp_path / "bin").mkdir()  # GCC is alone on PATH, so that the built-in reducer does it all
    (tmp_path / "bin" / "riscv64-unknown-elf-gcc").symlink_to(shutil.which("riscv64-unknown-elf-gcc"))
    command = ["triage", only_prints, "--reduce", "-o", "report", "--seconds", 600]
    report = cli.json(*command, env={"PATH": str(tmp_path / "bin")}, status=1)
    reduced, suspect = tmp_path / report["reduced"], report["suspect"]["cflags"]
    assert len(reduced.read_text()) < len(only_prints.read_text())
    builds = ("clang", "-O0"), ("gcc", "-O0"), ("gcc", suspect)
    other, plain, bad = (Cluster(Build(reduced, cc=cc, cflags=flags)).run().stdout for cc, flags in builds)
    assert other == plain != bad
    script = subprocess.run([tmp_path / "report/reproduce.sh"], capture_output=True, text=True)
    assert script.stdout.splitlines()[-1] == "reproduced"
