"""Known findings: old faults pass, whatever changes around them, and new ones do not."""

import json
import shutil

import pytest
from conftest import DATA, DEPTHWISE

FUZZ = ["fuzz", "depthwise", "--kernels", "dw.c", "--cases", 300]
KNOWN = ["--known", "known.json"]
STORE = "            y->data[c * y->H * y->W + o] = sum;"


@pytest.fixture
def source(write):
    return write("dw.c", DEPTHWISE.read_text())


def edit(source, old, new):
    assert old in source.read_text()
    source.write_text(source.read_text().replace(old, new))


@pytest.mark.parametrize("defect", [1, 2, 4])
@pytest.mark.slow
def test_known_under_another_seed_and_compiler_and_after_moving_lines(cli, source, defect, gcc):
    fuzz = [*FUZZ, f"-DDEFECT={defect}"]
    assert cli.json(*fuzz, "--save-known", "known.json")["known"]
    recorded = (cli.folder / "known.json").read_text()
    source.write_text("/* moved */\n\n\n" + source.read_text().replace("    ", "  "))
    for more in ["--seed", 1], ["--seed", 2, "--cc", gcc]:
        report = cli.json(*fuzz, *KNOWN, *more)
        assert (report["verdict"], report["findings"], report["fixed"]) == ("pass", [], [])
    cli(*fuzz, "--save-known", "known.json")
    assert (cli.folder / "known.json").read_text() == recorded
    assert len(cli.json(*FUZZ, *KNOWN)["fixed"]) == len(json.loads(recorded)["findings"])


@pytest.mark.parametrize(
    ("planted", "kind"),
    [
        ("y->data[c * y->H * y->W + o] = c == 2 ? -sum : sum;", "wrong-value"),
        # This one shows only where the old one does.
        pytest.param(
            "y->data[c * y->H * y->W + o] = sum + (sh != a->stride_h);", "wrong-value", marks=pytest.mark.slow
        ),
        pytest.param(f"{STORE}\nif (w->H == 4) x->data[0] = 0;", "input-modified", marks=pytest.mark.slow),
    ],
)
def test_a_new_fault_in_the_same_function_is_the_only_finding(cli, source, planted, kind):
    fuzz = [*FUZZ, "--step", "forward", "-DDEFECT=2"]
    cli(*fuzz, "--save-known", "known.json")
    edit(source, STORE, planted)
    report = cli.json(*fuzz, *KNOWN, status=1)
    assert [finding["kind"] for finding in report["findings"]] == [kind]
    cli("replay", report["findings"][0]["replay"], status=1)


@pytest.mark.slow
def test_an_edit_of_the_faulty_line_leaves_it_known(cli, source):
    fuzz = [*FUZZ, "--step", "weight_grad", "-DDEFECT=4"]
    cli(*fuzz, "--save-known", "known.json")
    edit(source, "float sum = DEFECT == 4 ? *dw : 0.0f;", "float sum = dw[0];\nif (a->Upad < 0) return;")
    assert cli.json(*fuzz, *KNOWN, "--seed", 3)["fixed"] == []


def test_an_app_s_known_finding_hides_no_second_one(cli, write):
    app = write("app.c", (DATA / "apps" / "fault_scratch_overrun.c").read_text())
    run = ["run", app, "-I", DATA / "apps"]
    cli(*run, "--save-known", "known.json")
    edit(app, "static void cluster_main", "\n\nstatic void cluster_main")
    assert len(cli.json(*run, *KNOWN)["known"]) == 1
    edit(app, "    printf(", "    weights[width] = 1;\n    printf(")
    assert [finding["buffer"] for finding in cli.json(*run, *KNOWN, status=1)["findings"]] == ["weights"]


def test_the_first_format_as_editors_save_it(cli, source, write):
    text = (DATA / "formats" / "known-1.json").read_text()
    for encoding in "utf-8-sig", "utf-16":
        write("known.json", text.replace("\n", "\r\n").encode(encoding))
        assert len(cli.json(*FUZZ, "--step", "weight_grad", "-DDEFECT=1", *KNOWN)["known"]) == 1
    write("known.json", text.replace('"passing": "', '"passing": "x'))
    assert "damaged" in cli.error(*FUZZ, *KNOWN)
    shutil.copy(DATA / "formats" / "case-1.json", cli.folder / "known.json")
    assert "not a known findings file" in cli.error(*FUZZ, "--save-known", "known.json")


def test_the_second_format(cli, source):
    fuzz = [*FUZZ, "--step", "weight_grad", "--known", DATA / "formats" / "known-2.json"]
    assert len(cli.json(*fuzz, "-DDEFECT=1")["known"]) == len(cli.json(*fuzz)["fixed"]) == 1


def test_an_entry_that_is_deleted_fails_again(cli, write):
    body = """if (pi_core_id()) return;
    for (int i = 0; i < n; i++) y[i] = x[i] > 0 ? x[i] : 0;
    if (n == 7) y[n] = 0;
    if (n == 9) ((float *)x)[-1] = 3;"""
    write("r.c", f'#include "pmsis.h"\nvoid relu(const float *x, float *y, int n) {{ {body} }}')
    fuzz = ["fuzz", "relu", "n=6..9", "--step", "forward", "--kernels", "r.c", "--cases", 60]
    cli(*fuzz, "--save-known", "known.json")
    content = json.loads((cli.folder / "known.json").read_text())
    deleted = content["findings"].pop()
    write("known.json", json.dumps(content))
    report = cli.json(*fuzz, *KNOWN, status=1)
    assert ([each["message"] for each in report["findings"]], len(report["known"])) == (
        [deleted["message"]],
        1,
    )
