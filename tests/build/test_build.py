import subprocess
import sys
import zipfile

import pytest
from conftest import ROOT

from pulp_sim import Build, Cluster
from pulp_sim.build import assembly, flags, host, tools
from pulp_sim.build.compiler import find_compiler
from pulp_sim.isa.interpreter_cases import interpreter_cases
from pulp_sim.support.errors import CompilerCrash
from pulp_sim.support.files import NATIVE, TOOLCHAIN

UNSWITCHED = """
void f(float *restrict y, const float *x, int n, int a, int b) {
    for (int i = 0; i < n; i++)
        if (a) y[i] = x[i] * x[i] + 1; else if (b) y[i] = x[i] - 2; else y[i] /= 3;
}"""


def test_o3_is_not_o2(write, cc):
    source = write("f.c", UNSWITCHED)
    code = [Build(source, cc=cc, cflags=level).objects(8)[0].functions["f"] for level in ("-O2", "-O3")]
    assert code[0] != code[1]


def test_flags_arrive_as_given_and_nothing_else_is_defined(write, cc):
    source = "int f(void) { return 0\n"
    source += "".join(
        f"#ifdef {name}\n+{1 << n}\n#endif\n"
        for n, name in enumerate(["__FAST_MATH__", "__OPTIMIZE__", "NDEBUG"])
    )
    path = write("f.c", source + "; }")
    values = [
        Cluster(Build(path, cc=cc, **given)).call("f").value
        for given in ({}, {"cflags": "-O1"}, {"cflags": ""})
    ]
    assert values == [3, 2, 0]


def test_the_cache_goes_by_content_and_sees_new_headers(write, tmp_path):
    source = write("src/f.c", '#include "value.h"\nint f(void) { return VALUE; }')

    def value():
        return Cluster(Build(source, include=[tmp_path / "first", tmp_path / "second"])).call("f").value

    for folder, number in ("second", 1), ("second", 2), ("first", 3), ("src", 4):
        write(f"{folder}/value.h", f"#define VALUE {number}")
        assert value() == number


def test_a_second_build_runs_no_compiler(write, monkeypatch):
    build = Build(write("f.c", "int f(void) { return 5; }"))
    assert Cluster(build).call("f").value == 5
    monkeypatch.setattr(tools, "run", None)
    assert Cluster(build).call("f").value == 5


def test_red_zones_change_no_instruction(write, cc):
    source = write("f.c", "int a[3] = {1}, b; static char c[5]; int f(int i) { return a[i] + b + c[i]++; }")
    unit = Build(source, cc=cc).units(8)[0]
    text = tools.run([*flags.command_line(unit.compiler, unit.flags), "-S", source, "-o", "-"])
    padded = assembly.with_red_zones(text)
    assert assembly.functions(padded) == assembly.functions(text) != {}
    assert padded.count(f".zero {assembly.STATIC_RED_ZONE}") == 6


def test_red_zones_do_not_count_against_l1(write):
    arrays = "".join(f"PI_L1 float a{n}[136];" for n in range(100))
    body = "".join(f"a{n}[i]++;" for n in range(100))
    result = Cluster(write("f.c", f'#include "pmsis.h"\n{arrays} void f(int i) {{ {body} }}')).call("f", 1)
    assert result.l1_peak == 100 * 544 + 2048 + 7 * 1024


def test_a_compiler_that_hangs_is_stopped():
    with pytest.raises(CompilerCrash, match="did not finish"):
        tools.run(["sh", "-c", "sleep 600; true"], seconds=0.1)


def test_the_runtime_is_clean_under_warnings(cc):
    """The 16-bit conversions and the sanitizers' halves exist for clang alone."""
    sources = [
        path
        for path in TOOLCHAIN.glob("*/*.c")
        if cc == "clang" or (path.parent.name == "runtime" and "16" not in path.name)
    ]
    options = ["-std=c11", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", "-fno-builtin", "-fsyntax-only"]
    assert len(sources) > 5
    assert (
        tools.run(
            [
                *flags.command_line(find_compiler(cc), options),
                *sources,
                ROOT / "examples/app/main.c",
                "-DNUM_CORES=8",
            ]
        )
        == ""
    )


def test_the_hooks_are_clean_under_warnings(tmp_path):
    headers = [f"-I{NATIVE}", f"-isystem{tools.package_directory('unicorn') / 'include'}"]
    headers += [f"-I{TOOLCHAIN / 'include' / 'pulp_sim'}"]
    (tmp_path / "interpreter_cases.inc").write_text(interpreter_cases("rv32imfc"))
    assert host.shared_library(
        sorted(NATIVE.rglob("*.c")), ["-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{tmp_path}", *headers]
    )


def test_the_wheel_works_outside_the_checkout(cli, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    variables = {"PYTHONPATH": str(tmp_path / "site")}
    report = cli.json("bench", "relu", "--profile", env=variables)
    assert report["results"][0]["profile"]["lines"][0]["file"].startswith("site/pulp_sim/c_kernels")
