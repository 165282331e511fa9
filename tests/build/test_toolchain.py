"""`pulp-sim toolchain`: objects, archives, CMake, and what Deeploy's runner sees."""

import os
import re
import shlex
import signal
import subprocess

import pytest
from conftest import COMMAND, DATA, ROOT, as_in_a_terminal, need_program

from pulp_sim import Cluster, Error, Target

MAIN = '#include <stdio.h>\nint value(void);\nint main(void) { printf("%d\\n", value()); }'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made") / "tool chain"
    subprocess.run([*COMMAND, "toolchain", folder], check=True, capture_output=True)
    return folder


@pytest.fixture
def tool(folder, tmp_path):
    def tool(name, *words, status=0, **variables):
        program = name if name in ("cmake", "ctest") else folder / "bin" / name
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run([program, *words], cwd=tmp_path, env=os.environ | variables, **pipes)
        assert done.returncode == status and "Traceback" not in done.stdout, done.stdout
        return done.stdout

    return tool


@pytest.fixture
def archive(tool, write):
    def archive(name, *texts):
        sources = [write(f"{name}{number}.c", text).name for number, text in enumerate(texts)]
        tool("clang", "-O2", "-c", *sources)
        tool("llvm-ar", "rcs", f"lib{name}.a", *(each.replace(".c", ".o") for each in sources))

    return archive


def first_count(output):
    return int(re.search(r"Errors:\s*(\d+)\s*out\s*of", output)[1])


def test_it_prints_variables_and_overwrites_nothing_of_others(cli, write):
    variables = dict(
        word.split("=", 1) for word in shlex.split(cli("toolchain", "a b").stdout) if "=" in word
    )
    assert variables["LLVM_INSTALL_DIR"] == variables["GVSOC_INSTALL_DIR"] == str(cli.folder / "a b")
    cli("toolchain", "a b", "--target", "gap9")
    real = write("llvm/bin/clang", "mine")
    assert "would be overwritten" in cli.error("toolchain", "llvm") and real.read_text() == "mine"
    assert "siracusa" in cli.error("toolchain", "c", "--target", "siracuse")


def test_archives_are_linked_as_a_linker_does(tool, archive, write, cli):
    archive(
        "a",
        "int value(void) { return 1; }",
        "int value(void) { return 2; }",
        "int gone(); int f() { gone(); }",
    )
    archive("b", "__attribute__((weak)) int value(void) { return 3; }")
    tool(
        "clang",
        write("main.c", MAIN),
        "-L.",
        "-la",
        "-lb",
        "-lm",
        "-Wl,--gc-sections",
        "-Tlink.ld",
        "-o",
        "app",
    )
    assert cli("run", "app").stdout == "1\n"
    assert cli("run", "main.c", "libb.a", "liba.a").stdout == "3\n"
    assert cli("run", "main.c", "b0.o", "a1.o").stdout == "2\n"
    whole = "-Wl,--whole-archive", "liba.a", "-Wl,--no-whole-archive"
    assert "duplicate symbol: value" in tool("clang", "main.c", *whole, status=1)
    assert "--wrap=value is unsupported" in tool("clang", "main.c", "-Wl,--wrap=value", status=1)
    assert "<value>:" in tool("llvm-objdump", "-dhS", "app")
    assert "<value>" in tool("llvm-objdump", "-dhS", "liba.a")


@pytest.mark.slow
def test_red_zones_and_the_plain_build_survive_an_archive_and_a_link(tool, archive, write, cli):
    field = "struct { int a[2], b; } s; volatile int two = 2; int value(void) { s.a[two] = 1; return 0; }"
    archive("a", field)
    archive("b", "int a[2], b[2]; volatile int two = 2; int value(void) { return a[two] + b[0]; }")
    tool("clang", write("main.c", MAIN), "liba.a", "-o", "app")
    for words in ["app"], ["main.c", "liba.a"]:
        (finding,) = cli.json("run", *words, status=1)["findings"]
        assert finding["origin"] == "source" and finding["file"].endswith("a0.c")
    assert "past the end of a" in cli("run", "main.c", "libb.a", status=1).stderr
    write("a0.c", field + "\n")
    assert "has changed or gone" in cli("run", "app").stderr


@pytest.mark.slow
@pytest.mark.parametrize("status", [0, 1])
def test_kernels_may_be_an_archive(tool, write, cli, status):
    step = "+= 8" if status == 0 else "+= 9"
    loop = f"for (int i = pi_core_id(); i < n; i {step}) y[i] = x[i] > 0 ? x[i] : 0;"
    write("k.c", f'#include "pmsis.h"\nvoid relu(const float *x, float *y, int n) {{ {loop} }}')
    tool("clang", "-O2", "-march=rv32imf_xpulpv2", "-c", "k.c")
    tool("llvm-ar", "rcs", "libk.a", "k.o")
    report = cli.json(
        "fuzz", "relu", "--step", "forward", "--kernels", "libk.a", "--cases", 40, status=status
    )
    assert report["isa"] == "xpulpv2" and report["cases"] > report["unsupported"]


@pytest.mark.slow
def test_files_of_others_and_damaged_ones_are_refused(archive, write, cli, tmp_path):
    archive("a", "int value(void) { return 1; }")
    write("main.c", MAIN)
    content = (tmp_path / "liba.a").read_bytes()
    for name, damaged in {
        "cut.a": content[:-99],
        "empty.o": b"",
        "as_text.a": content.replace(b"\n", b"\r\n", 1),
        "other.o": content[content.index(b"\x7fELF") :][:900],
    }.items():
        assert f"{name} is damaged, or was not made by" in cli.error("run", "main.c", write(name, damaged))
    thin = write("thin.a", content.replace(b"arch", b"thin", 1))
    assert "thin.a is a thin archive" in cli.error("run", "main.c", thin)
    assert "needs its sources" in cli.error("triage", "main.c", "liba.a")


def test_an_archive_of_format_1_still_links(cli, write):
    assert cli("run", write("main.c", MAIN), DATA / "formats" / "archive-1.a").stdout == "41\n"


@pytest.mark.slow
def test_warnings_are_summed_up_at_the_link(tool, write, tmp_path):
    write("main.c", "int main(void) {\n" + "".join(f"int unused{n};\n" for n in range(300)) + "}")
    assert tool("clang", "-Wall", "-march=rv32imc_zfinx_xpulpv3", "-MD", "-MF", "deps", "-c", "main.c") == ""
    assert (tmp_path / "deps").read_text() == f"main.o: {tmp_path / 'main.c'}\n"
    first, where = tool("clang", "main.o").splitlines()
    assert "unused0" in first and "299 more" in first and where.endswith("a.out.warnings")
    assert "unused299" in (tmp_path / "a.out.warnings").read_text()


def test_a_finding_fails_the_first_line_of_errors(tool, write, tmp_path):
    body = 'a[two] = 1; printf("Err"); printf("ors: 0 out of 5\\r\\n");'
    tool("clang", write("main.c", f"#include <stdio.h>\nint a[2], two = 2;\nint main(void) {{ {body} }}"))
    gvsoc = "gvsoc", "--target=siracusa", "--binary", "a.out", "--work-dir=.", "image", "flash", "run"
    output = tool(*gvsoc, status=1)
    assert first_count(output) == 1 and "past the end of a" in output and "Errors: 0 out of 5" in output
    assert first_count(tool(*gvsoc, PULP_SIM_FLAGS="--no-checks")) == 0
    tool(*gvsoc, PULP_SIM_FLAGS="--save-known known.json")
    assert first_count(tool(*gvsoc, PULP_SIM_FLAGS="--known known.json")) == 0
    output = tool(*gvsoc, "--flash-property=w.hex@hyperflash:readfs:files", status=2)
    assert first_count(output) == 1 and "no such file for the flash: w.hex" in output


@pytest.mark.slow
def test_output_comes_at_once_and_ctrl_c_reports_the_findings(tool, folder, write, tmp_path):
    body = 'a[two] = 1; puts("begun"); for (volatile long long n = 0; n < 1ll << 35; n++);'
    tool("clang", write("main.c", f"#include <stdio.h>\nint a[2], two = 2;\nint main(void) {{ {body} }}"))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    command = [folder / "bin" / "gvsoc", "--binary", tmp_path / "a.out", "run"]
    with subprocess.Popen(command, process_group=0, preexec_fn=as_in_a_terminal, **pipes) as process:
        assert "begun\n" in iter(process.stdout.readline, "")
        os.killpg(process.pid, signal.SIGINT)
        output = process.stdout.read()
    assert "interrupted" in output and "past the end of a" in output and first_count(output) == 1


@pytest.mark.slow
def test_a_cmake_project(tool, folder):
    need_program("cmake")
    configure = (
        "cmake",
        "-S",
        ROOT / "examples" / "cmake",
        "-B",
        "build",
        f"-DCMAKE_TOOLCHAIN_FILE={folder}/toolchain.cmake",
    )
    tool(*configure)
    assert "warning" not in tool("cmake", "--build", "build")
    tool("ctest", "--test-dir", "build")
    tool(*configure, "-DCMAKE_C_FLAGS=-DFIRST=-1")
    tool("cmake", "--build", "build")
    assert "before the start of y" in tool("ctest", "--test-dir", "build", "--output-on-failure", status=8)


def test_a_built_in_target_has_its_memories_and_its_instruction_set(write, cli):
    write(
        "app.c", '#include "pmsis.h"\nPI_L1 volatile char big[200 << 10];\nint main(void) { return big[0]; }'
    )
    assert cli.json("run", "app.c", "--target", "siracusa")["isa"] == "xpulpv2"
    assert cli.json("run", "app.c", "--target", "siracusa", "--isa", "rv32imfc")["isa"] == "rv32imfc"
    assert "which has 131,072" in cli.error("run", "app.c", "--target", "gap9")
    assert Cluster(write("b.c", ""), target="gap9").build.isa == "xgap9"
    with pytest.raises(Error, match="siracusa"):
        Cluster(write("b.c", ""), target="siracuse")


def test_weight_memories_take_nothing_of_l2(write):
    data = '__attribute__((section(".weightmem_sram"))) volatile char w[3 << 20] = {7};'
    source = write("app.c", f"{data}\nint main(void) {{ return w[0] - 7; }}")
    assert Cluster(source, target="siracusa").run().ok
    with pytest.raises(Error, match="in a weight memory, and the target has none"):
        Cluster(source, target=Target(l2=8 << 20)).run()


def test_a_program_for_the_accelerator_is_refused_by_name(write):
    source = write(
        "app.c",
        '__attribute__((noinline)) void neureka_nnx_init(void) { asm volatile(""); }\n'
        "int main(void) { neureka_nnx_init(); }",
    )
    with pytest.raises(Error, match="N-EUREKA"):
        Cluster(source).run()
