import shutil
import subprocess

import pytest
from conftest import DATA, DEPTHWISE, ROOT, need_program

from pulp_sim import Build, Target
from pulp_sim.cases.saved import load_case
from pulp_sim.sim.cluster import Cluster
from pulp_sim.triage.inquiry import triage
from pulp_sim.triage.reduce import reducer as reduce
from pulp_sim.triage.reduce.cutter import laid_out
from pulp_sim.triage.reduce.symptom import symptom_of
from pulp_sim.triage.trials import App, Recipe, SavedCase

EXAMPLES = ROOT / "examples" / "miscompiles"


@pytest.mark.slow
def test_a_buried_miscompile_is_traced_and_reduced(cli, faulty_gcc, tmp_path):
    (tmp_path / "bin").mkdir()  # GCC is alone on PATH, so that the built-in reducer does it all
    (tmp_path / "bin" / "riscv64-unknown-elf-gcc").symlink_to(shutil.which("riscv64-unknown-elf-gcc"))
    command = ["triage", *(DATA / "buried").glob("*.c"), "--reduce", "-o", "report", "--seconds", 600]
    report = cli.json(*command, env={"PATH": str(tmp_path / "bin")}, status=1)
    assert (report["verdict"], report["function"]) == ("miscompile", "drain")
    assert report["file"].endswith("measures.c")
    reduced = tmp_path / report["reduced"]
    assert len(reduced.read_text().splitlines()) <= 40
    Cluster(reduced).run()
    assert not Cluster(Build(reduced, cc="gcc")).run(raises=False).ok
    assert (tmp_path / "report/bad.s").read_text() != (tmp_path / "report/good.s").read_text()
    assert subprocess.run([tmp_path / "report/reproduce.sh"], capture_output=True).stdout.endswith(
        b"reproduced\n"
    )


@pytest.mark.slow
def test_cvise_is_given_a_test_that_tells_the_fault_from_its_absence(faulty_gcc, tmp_path):
    need_program("cvise")
    source = EXAMPLES / "edge_tap_lookup.c"
    app = App(Build(source), Target(), None, None)
    symptom = symptom_of(app, triage(app, lambda stage: None))
    test = reduce.write_test(tmp_path, symptom)
    sound = source.read_text().replace("extra = tap[pos];", "extra = newest;")
    overrun = source.read_text().replace(
        "tap[2] = newest;", "tap[2] = newest; { volatile int i = 3; tap[i] = 0; }"
    )
    for text, status in (source.read_text(), 0), (sound, 1), (overrun, 1):
        (tmp_path / reduce.REDUCED).write_text(text)
        assert subprocess.run([test], cwd=tmp_path, capture_output=True).returncode == status
    # C-Vise itself accepts the test, and its first pass takes the comments away.
    (tmp_path / reduce.REDUCED).write_text(source.read_text())
    subprocess.run(
        ["cvise", "--pass-group-file", "/dev/stdin", test, reduce.REDUCED],
        cwd=tmp_path,
        check=True,
        capture_output=True,
        input=b'{"first": [{"pass": "comments"}], "main": [], "last": []}',
    )
    assert "PR113831" not in (tmp_path / reduce.REDUCED).read_text()


def test_a_saved_case_becomes_a_program_that_checks_itself(cli, write):
    finding = cli.json("check", "depthwise", "--kernels", DEPTHWISE, "-DDEFECT=3", status=1)["findings"][0]
    text = next(
        reduce.starting_points(
            SavedCase(*load_case(cli.folder / finding["replay"])), Recipe("clang", ("-O1",))
        )
    )
    assert Cluster(write("wrong.c", text)).run(raises=False).value == 1
    Cluster(write("right.c", text.replace("#define DEFECT 3", "#define DEFECT 0"))).run()


def test_what_cvise_leaves_is_laid_out():
    mangled = "#define N 4\n  struct s {int a;}\n v;"
    mangled += '  int f() {\n for (int k = 0;\n k < N;\n k++)     puts("{;");\n }'
    expected = "#define N 4\nstruct s {\n    int a;\n} v;\n"
    expected += 'int f() {\n    for (int k = 0; k < N; k++) puts("{;");\n}\n'
    assert laid_out(mangled) == expected
