"""Each access is checked against the object that its pointer came from."""
# ruff: noqa: E501 (a line of C is easier to read whole)

import random
from dataclasses import replace

import numpy as np
import pytest
from conftest import DATA
from pointer_programs import program

from pulp_sim import Build, Cluster, InOut
from pulp_sim.build import runtime, tools

FAST = "-O3 -ffast-math"


def findings_at(cluster, function, index):
    arrays = InOut(np.zeros(function.length, np.int32)), InOut(np.zeros(8, np.int32))
    return cluster.call(function.name, index, *arrays, raises=False).findings


@pytest.mark.parametrize(
    ("engine", "isa", "cflags"),
    [
        ("unicorn", "rv32imfc", FAST),
        ("interpreter", "xgap9", "-O2"),
        pytest.param("interpreter", "rv32imfc", "-O0 -mcmodel=medany", marks=pytest.mark.slow),
        pytest.param("translator", "xgap9", FAST, marks=pytest.mark.slow),
    ],
)
def test_an_overrun_of_any_distance_is_found_on_its_line(write, monkeypatch, cc, engine, isa, cflags):
    monkeypatch.setenv("PULP_SIM_ENGINE", engine)
    rng = random.Random(seed := f"{cc} {engine} {isa}")
    text, functions = program(seed, 4 if engine == "translator" else 8)
    with Cluster(Build(write("a.c", text), cc=cc, isa=isa, cflags=cflags)) as cluster:
        for each in functions:
            assert not findings_at(cluster, each, 0) + findings_at(cluster, each, each.length - 1)
            # From the next element, over every red zone and into other objects, to beyond the memory.
            for distance in 0, *(rng.randrange(1 << bits) for bits in (6, 10, 12, 14, 16, 24)):
                is_before = rng.random() < 0.3
                (found,) = findings_at(cluster, each, -1 - distance if is_before else each.length + distance)
                assert (found.kind, found.line) == ("out-of-bounds", each.line)
                assert ("before the start of" if is_before else "past the end of") in found.message


def foreign_binary(write, text, **options):
    """It is laid out as by the SDK, with anchors or merged statics, and with no red zones or relocations."""
    source, bare = write("a.c", f"{text}void cluster_main(void) {{}}"), DATA / "bare"
    build = Build([source, bare / "bare.c", bare / "start.S"], include=bare, isa="xgap9", **options)
    objects = [replace(unit, as_given=True).compile().code for unit in build.units(8)]
    objects += [each.code for each in runtime.objects(build.architecture) if "memcpy" in each.functions]
    files = [write(f"{number}.o", code) for number, code in enumerate(objects)]
    tools.run(
        [tools.zig(), "ld.lld", "-T", bare / "link.ld", "--nmagic", *files, "-o", source.with_suffix("")]
    )
    return source.with_suffix("")


@pytest.mark.parametrize("seed", [0, pytest.param(8, marks=pytest.mark.slow)])
def test_a_foreign_binary_has_no_false_alarm_and_many_overruns_of_its_statics_are_found(write, cc, seed):
    text, functions = program(f"{cc} {seed}", 30, has_pmsis=False)
    with Cluster(foreign_binary(write, text, cc=cc, cflags=["-O2", "-O3", "-Os"][seed % 3])) as cluster:
        for each in functions:
            assert not findings_at(cluster, each, 0) + findings_at(cluster, each, each.length - 1), each
        found = [findings_at(cluster, each, each.length + 2) for each in functions]
    named = [
        any(f.buffer == f"a{n}" and f.line == functions[n].line for f in each) for n, each in enumerate(found)
    ]
    assert sum(named) > len(functions) / 4


APP = """#include "app.h"
PI_L1 int near[16], beside[2048];
PI_L2 int far[16], behind[8192];
PI_L2 struct { int count, items[]; } list = {3, {1, 2, 3}};
PI_L2 char name[8] = "first", other[8192] = {[0 ... 8000] = 'x'};
volatile int jump = 1500, sink;
static void move(int *from, int *to) { pi_cl_dma_cmd_t c; pi_cl_dma_cmd((uint32_t)from, (uint32_t)to, 16, PI_CL_DMA_DIR_EXT2LOC, &c); pi_cl_dma_cmd_wait(&c); }
static void cluster_main(void *arg) {
    sink = beside[jump] + behind[jump] + other[jump] + list.items[jump / 750];
    BODY
}"""


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("move(far, near + jump);", "out-of-bounds", "DMA write past the end of near"),
        ("move(far + 2 * jump, near);", "out-of-bounds", "DMA read past the end of far"),
        ("move(far + (jump << 14), near);", "out-of-bounds", "DMA read past the end of far"),
        ('printf("%.3s!", name + 4 * jump);', "out-of-bounds", "read past the end of name"),
        ('snprintf(name + 4 * jump, 4, "%d", jump);', "out-of-bounds", "write past the end of name"),
        (
            "volatile int local[4]; local[2 * jump] = 1;",
            "out-of-bounds",
            "past the end of the stack of core 0",
        ),
        # More blocks than there are tags, and the place of the first is in use again.
        (
            "int *old = 0, *p; for (int n = 0; n < 70000; n++) free(malloc(4)); for (free(old = malloc(4)); p = malloc(4), __builtin_memcmp((void *volatile)&p, &old, 4);) free(p); *(volatile int *)old = 1;",
            "use-after-free",
            "write of an L2 block after it was freed",
        ),
    ],
)
def test_the_dma_the_services_and_the_heap_know_where_a_pointer_came_from(write, body, kind, words):
    build = Build(write("app.c", APP.replace("BODY", body)), cflags="-O1 -fno-builtin", include=DATA / "apps")
    (finding,) = Cluster(build).run(raises=False).findings
    assert finding.kind == kind
    assert words in finding.message


def test_a_flexible_array_has_the_elements_that_it_was_given(write, cc):
    build = Build(write("app.c", APP.replace("BODY", "move(far, near);")), cc=cc, include=DATA / "apps")
    assert Cluster(build).run().ok
