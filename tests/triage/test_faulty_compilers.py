"""A script around GCC stands in for a faulty compiler, by editing the assembly that it emits."""

import os
import shutil
import subprocess

import pytest
from conftest import DATA

FOLDER = DATA / "triage"
GCC = "riscv64-unknown-elf-gcc"
OR_FOR_XOR = r"s/^\txor\t/\tor\t/"
WIDER_STORE = r"/^mark:/,/\.size/s/^\tsb\t/\tsh\t/"
REWRITES_NEXT_BYTE = r"/^mark:/,/\.size/s/^\tsb\t.*,0(\(..\))$/&; lbu t6,1\1; sb t6,1\1/"
READS_NEXT_WORD = r"/^mark:/,/\.size/s/^\tsb\t.*,0(\(..\))$/&; lw t6,4\1/"
READS_OWN_WORD = r"/^mark:/,/\.size/s/^\tsb\t.*,0(\(..\))$/&; lw t6,0\1/"


def faulty_compiler(write, edit, level=""):
    """It makes the edit at one level, or else at all."""
    script = write(
        f"bin/{GCC}",
        f'#!/bin/sh\n{shutil.which(GCC)} "$@" || exit\nfor output; do :; done\n'
        f"""case "$*" in *"{level} "*" -S "*) sed -i -E '{edit}' "$output";; esac\n""",
    )
    script.chmod(0o755)
    return script


@pytest.fixture
def faulty_triage(cli, write, gcc, monkeypatch):
    def run(source, edit, *options, level=""):
        """With the script as the only GCC."""
        monkeypatch.setenv("PATH", str(faulty_compiler(write, edit, level).parent), prepend=os.pathsep)
        return cli.json("triage", FOLDER / source, *options, status=1)

    return run


def outcomes(report, cc):
    return {cell["outcome"] for cell in report["matrix"] if cell["cc"] == cc}


def test_wrong_at_every_level_is_a_miscompile(faulty_triage):
    report = faulty_triage("exclusive_or.c", OR_FOR_XOR)
    assert (outcomes(report, "gcc"), outcomes(report, "clang")) == ({"wrong"}, {"ok"})
    assert (report["verdict"], report["host"]) == ("miscompile", True)


@pytest.mark.slow
def test_a_second_build_of_one_release_has_rows_of_its_own(cli, write, gcc):
    script = faulty_compiler(write, OR_FOR_XOR)
    printed = cli("triage", FOLDER / "exclusive_or.c", "--cc", script, status=1).stdout
    rows = [line for line in printed.splitlines() if ": gcc " in line and line.endswith(("ok", "WRONG"))]
    assert [row.split()[-1] for row in rows] == ["WRONG", "WRONG", "ok", "ok"]
    assert "verdict    miscompile" in printed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "edit", "level", "kind"),
    [
        ("last_byte.c", WIDER_STORE, "", "out-of-bounds"),
        ("last_byte.c", READS_NEXT_WORD, "-O1", "out-of-bounds"),
        ("own_bytes.c", REWRITES_NEXT_BYTE, "-O3", "race"),
    ],
    ids=["store", "load", "racing store"],
)
def test_an_access_that_the_source_does_not_make_is_a_miscompile(faulty_triage, source, edit, level, kind):
    report = faulty_triage(source, edit, level=level)
    assert (report["verdict"], report["function"]) == ("miscompile", "mark")
    assert "an access that the source does not" in report["reason"]
    assert outcomes(report, "gcc") - {"ok"} == {"bad access"}
    assert {finding["kind"] for finding in report["findings"]} == {kind}


@pytest.mark.slow
def test_an_added_store_survives_the_reduction(faulty_triage, tmp_path):
    report = faulty_triage("last_byte.c", WIDER_STORE, "--reduce", "--seconds=0", level="-O2")
    script = (tmp_path / report["reduced"]).with_name("reproduce.sh")
    done = subprocess.run([script], capture_output=True)
    assert done.stdout.endswith(b"reproduced\n")


@pytest.mark.slow
def test_a_load_may_be_widened_to_its_word(faulty_triage):
    report = faulty_triage("last_byte.c", READS_OWN_WORD, "--cc=gcc", level="-O3")
    assert report["verdict"] == "inconclusive"


@pytest.mark.slow
def test_a_racing_store_that_the_flags_allow_is_no_miscompile(cli, gcc):
    report = cli.json("triage", FOLDER / "conditional_count.c", "--cc=gcc", "--cflags=-Ofast", status=1)
    assert report["verdict"] == "inconclusive"
    assert "-fno-allow-store-data-races cures it" in report["reason"]
