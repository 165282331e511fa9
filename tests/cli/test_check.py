"""`check`, `list` and `doctor`, and what bad input gets."""

import pytest
from conftest import DEPTHWISE

from pulp_sim.ops.registry import all_ops

COMMON_KEYS = {"format", "verdict", "cases", "unsupported", "instructions", "seconds", "findings", "warnings"}
DEFECTS = {1: "h=1 k=3 stride=2 pad=1", 2: "h=3 k=1 stride=2", 3: "pad=1,1,0,0", 4: "c=2", 5: "c=9"}


@pytest.mark.slow
def test_check_runs_every_operator(cli):
    table = cli("check").stdout
    assert all(f"\n{name} " in table for name in all_ops())
    assert table.splitlines()[-1].startswith("PASS")


def test_operators_that_are_checked_in_parallel_bring_back_their_findings(cli, write):
    write("pulp-sim.toml", 'operators = ["relu", "sgd"]')
    report = cli.json("check", "--max-instructions", 20, "--step", "forward", status=1)
    assert [(each["case"]["op"], each["kind"]) for each in report["findings"]] == [
        ("relu", "hang"),
        ("sgd", "hang"),
    ]
    cli("replay", report["findings"][1]["replay"], status=1)
    assert "--nonsense" in cli.error("check", "--cflags=--nonsense")


def test_one_shape_runs_every_step_on_every_kind_of_data_and_is_repeatable(cli):
    first, second = (cli.json("check", "conv2d", "k=3,2", "pad=1,0,2,1") for _ in range(2))
    assert first.keys() >= COMMON_KEYS
    assert (first["format"], first["verdict"], first["cases"]) == (1, "pass", 3 * 8)
    assert first["instructions"] == second["instructions"] > 0


@pytest.mark.parametrize("defect", [pytest.param(n, marks=[pytest.mark.slow] * (n > 1)) for n in DEFECTS])
def test_each_planted_defect_fails_on_its_shape_and_among_the_presets(cli, defect):
    user = ["check", "depthwise", "--kernels", DEPTHWISE]
    assert cli.json(*user, *DEFECTS[defect].split())["verdict"] == "pass"
    finding = cli.json(*user, *DEFECTS[defect].split(), f"-DDEFECT={defect}", status=1)["findings"][0]
    assert finding.keys() >= {"kind", "message", "file", "line", "core", "buffer", "case", "replay"}
    assert cli.json("replay", finding["replay"], status=1)["findings"][0]["message"] == finding["message"]
    cli(*user, f"-DDEFECT={defect}", status=1)


@pytest.mark.slow
def test_what_the_sources_lack_is_unsupported_and_never_a_pass(cli):
    report = cli.json("check", "depthwise", "layout=hwc", "--kernels", DEPTHWISE, status=2)
    assert (report["verdict"], report["cases"], report["unsupported"]) == ("fail", 0, 3 * 8)
    assert "has no field HWC" in cli.error("check", "depthwise", "layout=hwc", "--kernels", DEPTHWISE)
    assert "pulp_conv2d_fp32_fw_cl" in cli.error("check", "conv2d", "--kernels", DEPTHWISE)
    everything = cli.json("check", "--kernels", DEPTHWISE)
    assert everything["cases"] > 0 < everything["unsupported"]


@pytest.mark.slow
def test_accumulates(cli):
    user = ["check", "depthwise", "c=3", "--kernels", DEPTHWISE, "--accumulates"]
    (warning,) = cli.json(*user, "-DDEFECT=4")["warnings"]
    assert (warning["kind"], warning["buffer"]) == ("overwritten", "dx")
    assert {f["case"]["step"] for f in cli.json(*user, status=1)["findings"]} == {"weight_grad"}


@pytest.mark.slow
def test_set_reaches_a_field_that_the_operator_does_not_know(cli, write):
    write(
        "src/mm.c",
        """#include "pmsis.h"
        struct matMul_args { int K, M, N; float *C, *B, *A, scale; int unused; };
        void mm(void *arg) {
            struct matMul_args *a = arg;
            for (int i = pi_core_id(); i < a->N * a->M; i += NUM_CORES) {
                float sum = a->unused;
                for (int k = 0; k < a->K; k++) sum += a->A[i / a->M * a->K + k] * a->B[k * a->M + i % a->M];
                a->C[i] = sum * a->scale;
            }
        }""",
    )
    user = ["check", "matmul", "n=3", "--kernels", "src/*.c"]
    cli(*user, status=1)
    cli(*user, "--set", "scale=1.0")
    assert "did you mean 'scale'" in cli.error(*user, "--set", "scael=1")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("check conv2", "did you mean 'conv2d'"),
        ("check conv2d strid=2", "did you mean 'stride'"),
        ("check conv2d stride=0", "stride must be at least 1"),
        ("check conv2d pad=1,2", "1 or 4 numbers"),
        ("check conv2d h=abc", "whole number"),
        ("check conv2d h=4 h=5", "twice"),
        ("check conv2d layout=nhwc", "did you mean 'hwc'"),
        ("check h=4", "name an operator"),
        ("check conv2d h=2 k=5 pad=1", "larger than the padded input"),
        ("check depthwise c=16 h=32 w=32", "bytes of L1, which has 65,536; raise --l1"),
        ("check conv2d h=4000 w=4000 cin=1 cout=1 k=1", "--l1"),
        ("check conv2d h=99999 w=99999", "past the limit"),
        ("check conv2d cin=99999999999999", "past the limit"),
        ("check matmul --step input_grad", "step of matmul"),
        ("check --cores 17", "from 1 to 16"),
        ("check --cores 0", "from 1 to 16"),
        ("check --l1 lots", "not a size"),
        ("check --l1 1000M", "l1 must be"),
        ("check --cc no-such-cc", "cannot find the compiler"),
        ("check --cc true", "RISC-V"),
        ("check relu --cflags=-fno-such-flag", "no-such-flag"),
        ("check --kernels nothing.c", "no such source file"),
        ("check --bogus", "--bogus"),
        ("fuzz depthwise h=9..2", "empty"),
        ("fuzz depthwise h=1 k=5 pad=0", "no valid shape"),
        ("fuzz relu --seconds nan", "seconds"),
        ("bench", "name an operator"),
        ("bench relu --cores 1,x", "--cores"),
        ("bench relu --plot out.txt", ".png"),
        ("replay nothing.json", "cannot read"),
        ("golden relu", "either -o"),
        ("golden relu -o out.txt", ".npz or .h"),
        ("golden relu -o out.h --prefix a;b", "not a C identifier"),
    ],
)
def test_bad_input_gets_status_2_and_names_the_cause(cli, command, words):
    assert words in cli.error(*command.split())


def test_an_error_under_json_is_still_one_object(cli):
    assert "conv2d" in cli.json("check", "conv2", status=2)["error"]


def test_more_l1_lets_a_large_shape_run(cli):
    cli("check", "depthwise", "c=16", "h=32", "w=32", "--l1", "256KiB", "--step", "forward")


def test_list_shows_the_defaults(cli):
    assert "stride=1 pad=0 bias=0 layout=chw method=direct dma=0" in cli("list").stdout
    assert "top,bottom,left,right" in cli("list", "conv2d").stdout
    assert [op["op"] for op in cli.json("list")["operators"]] == list(all_ops())


def test_doctor_tells_a_broken_compiler_from_an_absent_one(cli, write, tmp_path):
    report = cli.json("doctor", env={"PATH": str(tmp_path)})
    assert {(each["subject"], each["status"]) for each in report["checks"]} >= {
        ("clang", "ok"),
        ("gcc", "absent"),
    }
    fake = '#!/bin/sh\ncase "$1" in -dumpmachine) echo riscv32;; -dump*|-print*|--version) echo 1;;'
    fake += " *) exit 1;; esac"
    write("riscv32-unknown-elf-gcc", fake).chmod(0o755)
    assert "broken" in cli("doctor", env={"PATH": str(tmp_path)}, status=2).stdout
