"""A project's configuration, and what its CI uses: exclusions, SARIF, suites of cases and baselines."""

import json
import shutil
import subprocess

import pytest
from conftest import COMMAND, DATA, DEPTHWISE, ROOT

from pulp_sim.model.case import Case
from pulp_sim.ops.conditions import condition_on
from pulp_sim.ops.registry import find_op

CONFIG = """
sources = ["src/*.c"]
define = { DEFECT = 2 }
operators = ["depthwise"]
cases = 150
cores = 4
"""


@pytest.fixture
def project(write):
    write("src/dw.c", DEPTHWISE.read_text())
    return lambda text="", name="pulp-sim.toml": write(name, CONFIG + text)


@pytest.mark.slow
def test_flags_override_the_file_and_paths_follow_it(cli, project):
    project()
    report = cli.json("fuzz", status=1)
    assert (report["cases"], report["findings"][0]["case"]["cores"]) == (150, 4)
    assert cli.json("fuzz", "-DDEFECT=0", "--cases", 20)["cases"] == 20
    cli.folder /= "src"
    assert cli.json("check", "--cores", 2, status=1)["findings"][0]["case"]["cores"] == 2
    cli("check", "relu", "--no-config")


@pytest.mark.parametrize(
    "more",
    [
        '[ranges]\nstride = 1\nh = "20..24"',
        '[ranges.depthwise]\npad = "1..2"',
        'exclude = ["depthwise: stride>1 pad=0"]',
    ],
)
@pytest.mark.slow
def test_ranges_and_exclusions_keep_a_fault_out(cli, project, more):
    project(more)
    for verb in "check", "fuzz":
        assert cli.json(verb)["cases"] > 50


def test_pyproject_as_editors_save_it(cli, project, write):
    text = f"[project]\nname = 'x'\n[tool.pulp-sim]{CONFIG}".replace("\n", "\r\n")
    write("pyproject.toml", text.encode("utf-8-sig"))
    cli("check", status=1)
    write("pyproject.toml", text.encode("utf-16"))
    assert "UTF-16" in cli.error("check")


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("inclde = 'x'", "unknown key 'inclde'; did you mean 'include'"),
        ("strict = 'yes'", "true or false"),
        ("jobs = 0", "jobs: 0 is not in the range"),
        ("format = 2", "upgrade"),
        ("[ranges]\nstrde = 1", "did you mean 'stride'"),
        ("exclude = ['strde>1']", "did you mean 'stride'"),
        ("[target]\nfpu = 1", "did you mean 'fpus'"),
        ("isa = ", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_file_is_named(cli, project, more, words):
    project(more)
    assert words in cli.error("fuzz")


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("stride>1", True),
        ("stride=2", False),
        ("stride=2,1 layout=chw", True),
        ("h % 4 != 0 and kh = 3", True),
        ("h=1..4", False),
        ("h > w", False),
        ("step=forward layout!=hwc", True),
        ("(h + top < kh or w + left < kw) and stride > 1", False),
        ("the stride does not divide", True),
    ],
)
def test_conditions(text, holds):
    op = find_op("depthwise")
    assert (
        condition_on(op, text).holds(Case(op.name, op.parse({"h": 6, "stride": (2, 1)}), "forward")) == holds
    )


@pytest.mark.slow
def test_strict_fails_on_what_is_unsupported_and_not_on_what_is_excluded(cli):
    check = ["check", "depthwise", "--kernels", DEPTHWISE, "--strict"]
    assert cli.json(*check, status=1)["verdict"] == "fail"
    assert cli.json(*check, "--exclude", "layout=hwc")["excluded"] > 0


def test_sarif_as_github_reads_it(cli, write):
    source = write("my kernels/dw.c", DEPTHWISE.read_text())
    write(".git/HEAD", "")
    cli.folder /= "my kernels"

    def run_of(*more, status):
        cli(
            "check",
            "depthwise",
            "--kernels",
            source,
            "-DDEFECT=1",
            "--sarif",
            "out.sarif",
            *more,
            status=status,
        )
        return json.loads((cli.folder / "out.sarif").read_text())["runs"][0]

    run = run_of(status=1)
    (result,) = run["results"]
    rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
    assert rule["id"] == result["ruleId"] == "out-of-bounds"
    assert rule["fullDescription"]["text"] and rule["help"]["text"]
    place = {"artifactLocation": {"uri": "my%20kernels/dw.c"}, "region": {"startLine": 71}}
    assert result["locations"][0]["physicalLocation"] == place
    assert run_of("--save-known", "k.json", status=0)["results"] == []


@pytest.mark.slow
def test_a_folder_of_cases_is_a_suite(cli, write, pytester):
    source = write("dw.c", "#define DEFECT 1\n" + DEPTHWISE.read_text())
    cli("check", "depthwise", "--kernels", source, "--save-to", "cases", "--save-known", "cases/known.json")
    shutil.copy(DATA / "formats" / "case-3.json", cli.folder / "cases")
    assert cli.json("replay", "cases", status=1)["cases"] == 2
    pytester.runpytest_subprocess(cli.folder / "cases").assert_outcomes(passed=1, failed=1)
    source.write_text(DEPTHWISE.read_text())
    cli("replay", "cases")
    write("cases/damaged.json", "{")
    assert "damaged.json" in cli.error("replay", "cases")


@pytest.mark.slow
def test_bench_compares_shapes_macros_and_fields_in_one_baseline(cli, write):
    source = """
    struct matMul_args { float *A, *B, *C; int N, M, K, idle; };
    void mm(struct matMul_args *a) {
        for (volatile int i = 0; i < a->idle + IDLE; i++) {}
        for (int i = 0; i < a->N; i++) a->C[i] = a->A[i] * *a->B;
    }"""
    bench = ["bench", "matmul", "k=1", "m=1", "--cores", 1, "--kernels", write("mm.c", source)]
    compared = ["-DIDLE=0", "-DIDLE=9", "--set", "idle=0,20"]
    results = cli.json(*bench, "n=2,8", *compared, "--save-baseline", "b.json")["results"]
    assert [each["params"]["n"] for each in results] == [2] * 4 + [8] * 4
    by_cycles = [each["options"] for each in sorted(results[:4], key=lambda each: each["cycles"])]
    assert by_cycles == ["-DIDLE=0 idle=0", "-DIDLE=9 idle=0", "-DIDLE=0 idle=20", "-DIDLE=9 idle=20"]
    cli(*bench, "--shape", "n=3", "-DIDLE=0", "--save-baseline", "b.json")
    cli(*bench, "--shape", "n=3", "--shape", "n=8", "-DIDLE=0", "--baseline", "b.json")
    cli(*bench, "n=8", *compared, "--baseline", "b.json")
    cli(*bench, "n=8", "-DIDLE=1", "--baseline", "b.json", status=1)


def test_the_samples_of_later_formats_open(cli):
    formats = DATA / "formats"
    cli("check", "--golden", formats / "golden-2.npz")
    assert cli.json(
        "bench",
        "relu",
        "n=9",
        "--entry",
        "relu",
        "--baseline",
        formats / "baseline-2.json",
        "--tolerance",
        100,
    )["results"][0]["baseline_cycles"]
    assert cli.json("check", "--config", formats / "config-1.toml")["cases"] > 0


def test_the_example_library_passes_its_gate(tmp_path):
    folder = shutil.copytree(ROOT / "examples" / "library", tmp_path / "library")
    report = json.loads(
        subprocess.run(
            [*COMMAND, "fuzz", "--json", "--config", "pulp-sim.toml"],
            cwd=folder,
            capture_output=True,
            check=True,
        ).stdout
    )
    assert (len(report["known"]), report["fixed"]) == (1, [])
