"""What is tested is what the user meant, and no result is lost or left over from an earlier run."""

import json
import shutil
import signal
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import DEPTHWISE, wait_until

from pulp_sim import Build, Cluster, Error, In, InOut, Kernel

RELU = '#include "pmsis.h"\n#include "reach.h"\nvoid relu(const float *x, float *y, int n)\n{\n%s\n}'
RELU %= "for (int i = pi_core_id(); i < n + REACH; i += NUM_CORES) y[i] = x[i] > 0 ? x[i] : 0;"


@pytest.mark.parametrize(("has_git", "moved_to"), [(True, "cases"), (False, "cases"), (True, "tests/kept")])
@pytest.mark.slow
def test_a_saved_case_tests_the_clone_that_it_is_in(cli, write, pytester, has_git, moved_to):
    top = cli.folder
    write("first/src/relu.c", RELU)
    header = write("first/include/reach.h", "#define REACH 1")
    if has_git:
        write("first/.git/HEAD", "")
    cli.folder = top / "first"
    cli("check", "relu", "n=3", "--kernels", "src/relu.c", "-I", "include", "--save-to", "cases", status=1)
    (top / "first" / moved_to).parent.mkdir(exist_ok=True)
    (top / "first/cases").rename(top / "first" / moved_to)
    cli.folder = shutil.copytree(top / "first", top / "second")
    header.write_text("#define REACH 0")
    assert cli.json("replay", moved_to, status=1)["kernels"] == ["src/relu.c"]
    assert pytester.runpytest_inprocess(cli.folder / moved_to).parseoutcomes() == {"failed": 1}
    cli("replay", top / "first" / moved_to)
    if moved_to == "cases" and has_git:
        (cli.folder / "src/relu.c").unlink()
        assert "no such source file" in cli.error("replay", moved_to)


@pytest.mark.slow
def test_a_case_that_is_copied_alone_keeps_its_sources_and_may_be_reformatted(cli, write, pytester):
    found = cli.json("check", "depthwise", "stride=2", "--kernels", DEPTHWISE, "-DDEFECT=2", status=1)[
        "findings"
    ]
    case = json.loads((cli.folder / found[0]["replay"]).read_text())
    write("bugs/sorted.json", json.dumps(case, sort_keys=True, indent=4))
    write("bugs/wide.json", json.dumps(case, separators=(" , ", " : ")).encode("utf-16"))
    write("bugs/other.json", '{"kind": "case"}')
    assert pytester.runpytest_inprocess(cli.folder / "bugs").parseoutcomes() == {"failed": 2}
    assert f"tested: {DEPTHWISE}" in cli("replay", "bugs/sorted.json", status=1).stdout


@pytest.mark.parametrize(
    ("name", "table"),
    [("pyproject.toml", "[tool.pulp_sim]"), ("pyproject.toml", "[pulp-sim]"), ("pulp_sim.toml", "")],
)
def test_another_spelling_of_our_name_is_read(cli, write, name, table):
    write(name, f'{table}\nsources = ["{DEPTHWISE}"]')
    assert cli.json("check", "depthwise", "c=1")["kernels"] == [str(DEPTHWISE)]


def test_no_sources_are_not_the_built_in_kernels(cli, write):
    assert "tested: the built-in kernels" in cli("check", "relu", "n=1").stdout
    write("pulp-sim.toml", "sources = []")
    assert "sources is empty" in cli.error("check")
    with pytest.raises(Error, match="empty"):
        Kernel("relu", cli.folder.glob("*.c"))


@pytest.mark.parametrize("folder", ["back\\slash", "tab\there", "a: b"])
def test_a_header_is_never_stale_whatever_its_folder_is_called(write, cc, folder):
    source = write("src/f.c", '#include "value.h"\nint f(void) { return VALUE; }')
    for value in 1, 2:
        header = write(f"{folder}/value.h", f"#define VALUE {value}")
        assert Cluster(Build(source, cc=cc, include=header.parent)).call("f").value == value


@pytest.mark.parametrize("first", [InOut, In])
def test_fields_of_one_name_are_all_returned(write, first):
    source = "struct t { float *data; };\nvoid f(struct t *in, struct t *out) { *out->data += *in->data; }"
    one, two = {"data": first(np.float32([1]))}, {"data": InOut(np.float32([2]))}
    outputs = {
        name: each.item() for name, each in Cluster(write("f.c", source)).call("f", one, two).outputs.items()
    }
    assert outputs == ({"data": 1, "out.data": 3} if first is InOut else {"data": 3})


def test_a_baseline_keeps_the_rows_of_other_builds(cli):
    for flags in "-O1", "-O2", "-O1":
        cli("bench", "relu", "n=8", "--step", "forward", f"--cflags={flags}", "--save-baseline", "b.json")
    assert sorted(row["cflags"] for row in json.loads((cli.folder / "b.json").read_text())["results"]) == [
        "-O1",
        "-O2",
    ]


def errors_in(folder):
    is_sound = json.loads((folder / "r.sarif").read_text())["runs"][0]["invocations"][0][
        "executionSuccessful"
    ]
    errors = [each.get("message") for each in ElementTree.parse(folder / "r.xml").iter("error")]
    assert is_sound != bool(errors)
    return errors


def test_no_green_report_outlives_a_run_that_did_not_finish(cli, write):
    reports = ["--junit", "r.xml", "--sarif", "r.sarif"]
    cli("check", "relu", "n=1", *reports)
    assert not errors_in(cli.folder)
    cli.error("check", "relu", "--kernels", write("relu.c", "oops"), *reports)
    assert "relu.c" in errors_in(cli.folder)[0]
    for ending in signal.SIGINT, signal.SIGKILL:
        cli("check", "relu", "n=1", *reports)
        process = cli.start("fuzz", "relu", "--seconds", 1000, *reports)
        wait_until(lambda: "false" in (cli.folder / "r.sarif").read_text())
        process.send_signal(ending)
        process.communicate()
        assert errors_in(cli.folder)
