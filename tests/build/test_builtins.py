"""C for PULP's targets, with the bundled compiler."""

import ml_dtypes
import numpy as np
import pytest

from pulp_sim import Build, BuildError, Cluster, In, Kernel, Out, check_kernel
from pulp_sim.build.compiler import all_compilers

A, B, C = 0x01FE_8003, 0x7F02_FFFB, 1000  # as bytes (3, -128, -2, 1) and (-5, -1, 2, 127)

INTEGER = {
    "__builtin_pulp_mac(c, 3, 4)": 3004,
    "__builtin_pulp_sdotsp4((v4s)a, (v4s)b, c)": 1000 - 15 + 128 - 4 + 127,
    "__builtin_pulp_sdotusp4((v4u)a, (v4s)b, c)": 1000 - 15 - 128 + 508 + 127,
    "__builtin_pulp_dotsp2((v2s)a, (v2s){2, 3})": -32765 * 2 + 510 * 3,
    "__builtin_pulp_clip(c, -128, 127)": 127,
    "__builtin_pulp_clipu(-c, 0, 255)": 0,
    "__builtin_pulp_clip(c, -5, 100)": 100,
    "__builtin_pulp_bextract(a, 8, 16)": -2,
    "__builtin_pulp_bextractu(a, 8, 16)": 254,
    "__builtin_pulp_binsert(c, ~0xF0, 5, 0xF0, 4)": 0x358,
    "__builtin_pulp_addRN(c, 6, 2, 2)": 252,
    "__builtin_pulp_fl1(c)": 9,
    "__builtin_pulp_pack2(c, 2)": 0x0002_03E8,
    "__builtin_pulp_pack4(1, 2, 3, c)": 0xE803_0201,
    "__builtin_pulp_max4((v4s)a, (v4s)b)": 0x7F02_FF03,
    "__builtin_shuffle((v4s)a, (v4s)b, (v4s){0, 4, 3, 7})": 0x7F01_FB03,
    "__builtin_shuffle((v2s)a, (v2s)b, (v2s){1, 2})": 0xFFFB_01FE,
    "(v2s)a + (v2s)b": 0x8100_7FFE,
    "__SUMDOTP4((v4s)a, (v4s)b, c)": 1236,
    "__MAC(c, 2, 3)": 1006,
    "__CLIP(c, 7)": 127,
    "__PACK2(c, 2)": 0x0002_03E8,
}


@pytest.mark.parametrize("level", ["-O0", "-O3 -ffast-math"])
@pytest.mark.parametrize("isa", ["xpulpv2", "xgap9"])
def test_builtins_and_the_macros_over_them(write, isa, level):
    body = "".join(f"y[{n}] = (unsigned)({text});\n" for n, text in enumerate(INTEGER))
    source = write("f.c", f'#include "pmsis.h"\nvoid f(unsigned *y, int a, int b, int c) {{ {body} }}')
    result = Cluster(Build(source, isa=isa, cflags=level)).call("f", Out(len(INTEGER), "u4"), A, B, C)
    assert dict(zip(INTEGER, result["y"], strict=True)) == {k: v % 2**32 for k, v in INTEGER.items()}


@pytest.mark.parametrize("level", ["-O0", "-O3 -ffast-math"])
@pytest.mark.parametrize(("name", "dtype"), [("float16", np.float16), ("float16alt", ml_dtypes.bfloat16)])
def test_16_bit_floats_alone_and_in_pairs(write, name, dtype, level):
    text = f"""
        typedef {name} pair __attribute__((vector_size(4)));
        void f({name} *x, {name} *y) {{
            *(pair *)y = *(pair *)x * ((pair *)x)[1] + (pair){{1, 2}};
            y[2] = x[0] / x[3];
        }}
    """
    cluster = Cluster(Build(write("f.c", text), isa="xgap9", cflags=level))
    assert cluster.call("f", In(np.array([1.5, -2, 3, 4], dtype)), Out(3, dtype))["y"].tolist() == [
        5.5,
        -6,
        0.375,
    ]


def test_an_unwritten_lane_is_a_finding_only_if_it_matters(write):
    text = "int f(short *x) { short *p = pi_l2_malloc(4); p[0] = 1; int r = __DOTP2(*(v2s *)p, *(v2s *)x);"
    source = write("f.c", f'#include "pmsis.h"\n{text} pi_l2_free(p, 4); return r; }}')
    cluster = Cluster(source, isa="xgap9")
    assert cluster.call("f", np.int16([3, 0])).value == 3
    assert [f.kind for f in cluster.call("f", np.int16([3, 1]), raises=False).findings] == ["uninitialised"]


@pytest.mark.parametrize(
    ("isa", "call", "words"),
    [
        ("xgap9", "__builtin_pulp_frobnicate(a)", "__builtin_pulp_frobnicate"),
        ("rv32imfc", "__builtin_pulp_abs(a)", "--isa"),
        ("xgap9", '({ __asm__("pv.frob a0, a0"); a; })', "pv.frob"),
    ],
)
def test_what_is_unknown_is_named_with_its_line(write, isa, call, words):
    with pytest.raises(BuildError) as error:
        Build(write("f.c", f"int f(int a) {{\n    return {call};\n}}"), isa=isa).link(1, ["f"])
    assert words in str(error.value)
    assert "f.c:2" in str(error.value)


@pytest.mark.parametrize("isa", ["xpulpv2", "xgap9"])
def test_a_gcc_without_xpulp_builds_for_it(write, gcc, isa):
    source = write("f.c", "int f(int *a) {\n    return __builtin_pulp_fl1(a[1]);\n}")
    cluster = Cluster(Build(source, cc=gcc, isa=isa))
    assert cluster.call("f", np.int32([0, 1000])).value == 9
    assert [f.line for f in cluster.call("f", np.int32([0]), raises=False).findings] == [2]


def test_pulps_own_compiler_emits_hardware_loops_that_pass():
    if not (compiler := next((each for each in all_compilers() if each.is_pulp), None)):
        pytest.skip("needs PULP's GCC, which no package manager has")
    kernel = Kernel("matmul", Build(cc=compiler.name))
    assert any("lp.setup" in text for built in kernel.build.objects(8) for text in built.functions.values())
    check_kernel(kernel).assert_ok()
