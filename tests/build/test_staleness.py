"""A build is redone whenever anything that decides it has changed, and is the program that the user wrote."""

import shutil

import pytest

from pulp_sim import Build, Cluster, Error
from pulp_sim.build import host
from pulp_sim.support import cache
from pulp_sim.support.files import NATIVE, PACKAGE


def value(build):
    return Cluster(build).call("f").value


INCLUDERS = {
    "f.c": r"""asm(".pushsection .rodata\nblob: .incbin \"data.bin\"\n.popsection");
               extern const char blob[]; int f(void) { return blob[0]; }""",
    "f.S": '.globl f\nf: lbu a0, blob\nret\n.section .rodata\nblob: .incbin "data.bin"\n',
}


@pytest.mark.parametrize("name", INCLUDERS)
def test_a_file_that_the_assembler_reads(write, cc, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build = Build(write(f"src/{name}", INCLUDERS[name]), cc=cc)
    for number in 1, 2:
        write("data.bin", bytes([number]))
        assert value(build) == number


def test_a_file_of_flags(write, cc):
    inner = write("inner", "-DVALUE=1")
    build = Build(
        write("f.c", "int f(void) { return VALUE; }"), cc=cc, cflags=f"@{write('outer', f'-O2 @{inner}')}"
    )
    assert value(build) == 1
    inner.write_bytes(b"\xef\xbb\xbf'-DVALUE=1 + 1'\r\n")
    assert value(build) == 2
    inner.write_text(f"@{inner}")
    with pytest.raises(Error, match="includes itself"):
        value(build)


@pytest.mark.parametrize("operand", ['"extra.h"', "<extra.h>", "NAME"])
def test_a_header_that_was_asked_for_appears(write, cc, operand, tmp_path):
    text = f"#define NAME <extra.h>\nint f(void) {{\n#if __has_include({operand})\n"
    text += "return 2;\n#endif\nreturn 1; }"
    build = Build(write("f.c", text), cc=cc, include=tmp_path / "include")
    assert value(build) == 1
    write("include/extra.h", "")
    assert value(build) == 2


def test_a_header_that_hides_one_of_the_c_library_appears(write, tmp_path):
    build = Build(
        write("f.c", "#include <errno.h>\nint f(void) { return EDOM; }"), include=tmp_path / "include"
    )
    assert value(build) == 33
    write("include/errno.h", "#define EDOM 2")
    assert value(build) == 2


def test_every_host_source_and_build_module_is_in_a_key(tmp_path, monkeypatch):
    copy = shutil.copytree(PACKAGE, tmp_path / "pulp_sim", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(cache, "PACKAGE", copy)
    monkeypatch.setattr(cache, "code_version", cache.code_version.__wrapped__)
    monkeypatch.setattr(host, "NATIVE", copy / NATIVE.name)
    host_c = list((copy / NATIVE.name).rglob("*.[ch]"))
    modules = [path for layer in ("build", "elf", "isa") for path in (copy / layer).rglob("*.py")]
    assert len(host_c) > 15 < len(modules)
    for path in *host_c, *modules:
        library = f"{path.parent.relative_to(copy / NATIVE.name)}/*.c" if path in host_c else "*/*.c"
        before = cache.code_version(), host.library_key(library)
        path.write_bytes(path.read_bytes() + b"\n")
        assert host.library_key(library) != before[1], path
        assert (cache.code_version() != before[0]) == (path in modules), path


def test_common_symbols_merge_as_a_linker_merges_them(write, cc):
    sources = [
        write(
            "a.c", "int table[2], start; void fill(int); int f(void) { fill(15); return start + table[0]; }"
        ),
        write("b.c", "int table[16]; void fill(int i) { table[0] = ++table[i]; }"),
        write("c.c", "int start = 40;"),
    ]
    assert value(Build(sources, cc=cc, cflags="-O2 -fcommon")) == 41


def test_a_weak_function_is_overridden_from_another_file(write, cc):
    weak = write("a.c", "__attribute__((weak)) int g(void) { return 1; } int f(void) { return g(); }")
    assert value(Build([weak, write("b.c", "int g(void) { return 2; }")], cc=cc)) == 2


@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_an_object_after_a_common_one_keeps_its_section_and_red_zones(write, cc, level):
    text = """#include "pmsis.h"
        PI_L1 float first[4]; int counter; PI_L1 float second[4]; static int own; PI_L1 float third[4];
        int f(int i) {
            first[0] = second[i] = third[0] = ++counter + ++own;
            return ((uintptr_t)first | (uintptr_t)second | (uintptr_t)third) >> 24;
        }"""
    cluster = Cluster(Build(write("f.c", text), cc=cc, cflags=[level, "-fcommon"]))
    assert cluster.call("f", 3).value == 0x10
    assert cluster.call("f", 4, raises=False).findings[0].message == "write past the end of second"


def test_a_macro_without_a_value(write):
    assert value(Build(write("f.c", "int f(void) { return A; }"), define={"A": None})) == 1
