import json
import os
import shutil
import signal
from xml.etree import ElementTree

import pytest
from conftest import DATA, DEPTHWISE, children_of, wait_until

from pulp_sim import Build, Call, Kernel, check_kernel, fuzz_kernel
from pulp_sim.fuzz.space import Space
from pulp_sim.model.case import DATA_KINDS

SIMPLEST = {"c": 1, "h": 1, "w": 1, "k": (1, 1), "stride": (1, 1), "pad": (0, 0, 0, 0), "layout": "chw"}


def planted(defect):
    return Kernel("depthwise", Build(DEPTHWISE, define={"DEFECT": defect}))


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(
    ("defect", "count", "smallest", "pattern"),
    [
        (1, 1, {"k": (2, 1), "stride": (2, 1), "pad": (0, 1, 0, 0)}, "h + top < kh"),
        (2, 1, {"h": 3, "stride": (2, 1)}, "only when pad = 0 and stride > 1"),
        (3, 1, {"pad": (1, 0, 0, 0)}, "only when top != left"),
        (4, 1, {}, "on every shape"),
        (5, 1, {"c": 9}, "only when c > 8"),
    ],
)
@pytest.mark.slow
def test_each_defect_is_found_shrunk_and_described(defect, count, smallest, pattern, seed):
    findings = fuzz_kernel(planted(defect), seed=seed).findings
    assert len(findings) == count
    assert dict(findings[0].case.params) == SIMPLEST | smallest
    assert pattern in findings[0].pattern


def test_the_sound_version_is_clean():
    summary = fuzz_kernel(planted(0), cases=500)
    assert (summary.ok, summary.cases) == (True, 500)


TWO_FAULTS = """
void relu(const float *x, float *y, int n) {
    for (int i = 0; i < n; i++) y[i] = x[i] > 0 ? x[i] : 0;
    if (n % 2) y[n] = 0;
    if (n >= 150 && n % 2 == 0) y[0] = -1;
}"""


def test_one_fault_does_not_hide_another_and_far_ones_shrink(write):
    kernel = Kernel("relu", write("relu.c", TWO_FAULTS), forward=lambda p, t: Call("relu", t.x, t.y, p.n))
    found = {(f.kind, f.case.params.n) for f in fuzz_kernel(kernel, cases=300).findings}
    assert found == {("out-of-bounds", 1), ("wrong-value", 150)}


@pytest.mark.parametrize("window", [(5, 2, 2), (7, 2, 3)])
@pytest.mark.slow
def test_a_fault_in_one_typical_window_is_found(write, window):
    special = (
        "w->H == {0} && w->W == {0} && a->stride_h == {1} && a->stride_w == {1} && a->Upad == {2}".format(
            *window
        )
    )
    source = DEPTHWISE.read_text().replace("DEFECT == 3 ? a->Lpad", f"{special} ? 1")
    kernel = Kernel("depthwise", write("special.c", source))
    for summary in check_kernel(kernel), fuzz_kernel(kernel, seed=1):
        assert [finding.case.params.k for finding in summary.findings] == [(window[0],) * 2]


def test_a_fault_far_from_the_simplest_shapes_is_shrunk(write):
    source = "void f(float *y, int n, int k, int m) { y[n >= 21 && k >= 13 && m >= 17 ? -1 : 0] = 0; }"
    kernel = Kernel("matmul", write("f.c", source), forward=lambda p, t: Call("f", t.y, p.n, p.k, p.m))
    findings = fuzz_kernel(kernel, cases=100, n=range(1, 61), k=range(1, 41), m=range(1, 61)).findings
    (overrun,) = (f for f in findings if f.kind == "out-of-bounds")
    assert str(overrun.case.params) == "n=21 k=13 m=17 trans_b=0"


def drawn(op, count=1500, **given):
    space = Space(Kernel(op), given, ["forward"], 8, 0)
    return [next(space.cases(number)) for number in range(count)]


def test_the_space_holds_the_odd_shapes():
    cases = drawn("conv2d")
    shapes = [case.params for case in cases]
    assert {p.cin for p in shapes} >= {1, 7, 8, 9, 32, 33} <= {p.cout for p in shapes}
    assert {(case.data, case.params.layout) for case in cases} == {
        (d, lay) for d in DATA_KINDS for lay in ("chw", "hwc")
    }
    assert any(p.k[0] > p.h for p in shapes)
    assert any(len(set(p.pad)) == 4 for p in shapes)
    assert any((p.h + p.pad[0] + p.pad[1] - p.k[0]) % p.stride[0] for p in shapes)


def test_ranges_narrow_and_widen():
    shapes = [case.params for case in drawn("depthwise", 300, h="40..44", k="3,1..2", layout="hwc")]
    assert {(p.h, p.k, p.layout) for p in shapes} == {
        (h, (3, kw), "hwc") for h in range(40, 45) for kw in (1, 2)
    }


FUZZ = ["fuzz", "depthwise", "--kernels", DEPTHWISE, "-DDEFECT=1", "--cases", 300, "--seed", 5]


def without_time(report):
    return {key: value for key, value in report.items() if key != "seconds"}


@pytest.mark.slow
def test_the_result_is_the_same_on_any_workers(cli):
    from distributed import LocalCluster

    alone = without_time(cli.json(*FUZZ, status=1))
    assert without_time(cli.json(*FUZZ, "--jobs", 3, status=1)) == alone
    # With a cache of their own and nothing on PATH, the workers have only what they are sent.
    variables = {"PULP_SIM_CACHE": str(cli.folder / "elsewhere"), "PATH": ""}
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "env": variables,
        "local_directory": cli.folder,
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        assert without_time(cli.json(*FUZZ, "--scheduler", cluster.scheduler_address, status=1)) == alone
    assert any((cli.folder / "elsewhere" / "entries").iterdir())


@pytest.mark.slow
def test_a_worker_that_dies_loses_no_case(cli):
    command = ["fuzz", "relu", "--cases", 2000, "--jobs", 2]
    undisturbed = cli.json(*command)
    with cli.start(*command, "--json") as process:
        os.kill(wait_until(lambda: children_of(process)[1:])[0], signal.SIGKILL)
        assert without_time(json.loads(process.communicate(timeout=200)[0])) == without_time(undisturbed)


def test_ctrl_c_keeps_what_was_found(monkeypatch):
    from pulp_sim.cases.runner import CaseRunner

    run, calls = CaseRunner.run, iter(range(30))

    def interrupted(self, case, **options):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return run(self, case, **options)

    monkeypatch.setattr(CaseRunner, "run", interrupted)
    summary = fuzz_kernel(planted(4))
    assert (summary.interrupted, summary.findings[0].buffer) == (True, "dw")


@pytest.mark.slow
def test_replay_and_junit(cli, tmp_path):
    source = shutil.copy(DEPTHWISE, tmp_path / "a<b>&.c")
    (finding,) = cli.json(
        "fuzz", "depthwise", "--kernels", source, "-DDEFECT=1", "--junit", "out.xml", status=1
    )["findings"]
    suite = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")
    assert "a<b>&.c:71" in suite.find("testcase[@name='weight_grad']/failure").text
    assert cli.json("replay", finding["replay"], status=1)["findings"][0]["case"] == finding["case"]
    source.write_text(source.read_text().replace("DEFECT != 1 && ", ""))
    cli("replay", finding["replay"])


def test_a_case_of_the_first_format_replays_in_a_moved_project(cli):
    (finding,) = cli.json("replay", DATA / "formats" / "case-1.json", status=1)["findings"]
    assert (finding["kind"], finding["line"], finding["case"]["params"]["k"]) == ("out-of-bounds", 71, [2, 1])


def test_a_case_of_the_second_format_replays_with_its_inputs(cli):
    (finding,) = cli.json("replay", DATA / "formats" / "case-2.json", status=1)["findings"]
    assert (finding["kind"], finding["case"]["op"]) == ("wrong-value", "relu")
    assert 0 < finding["inputs"]["x"][0] < 1
