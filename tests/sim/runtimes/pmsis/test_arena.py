"""Buffers that a program marks inside one array."""

import subprocess

import pytest
from conftest import DATA

from pulp_sim import Build, Cluster
from pulp_sim.support.files import TOOLCHAIN

APP = """#include "app.h"
#include "pulp_sim_arena.h"
#define MARK(name, at, n) ((float *)PULP_SIM_BUFFER(name, arena + (at), (n) * sizeof(float)))
PI_L1 static float arena[64];
PI_L2 float far[16];
static volatile int eight = 8, nine = 9;
void fill(void *to) { ((float *)to)[pi_core_id() * nine / 7] = 1; }
static void cluster_main(void *arg) {
    float *a = MARK("a", 0, 8), *b = MARK("b", 8, 8); pi_cl_dma_cmd_t dma;
    for (int i = 0; i < eight; i++) a[i] = b[i] = i;
    BODY
}"""
BODY_LINE = 11
TRANSFER = "pi_cl_dma_cmd((uint32_t)far, (uint32_t)a, 4 * {}, PI_CL_DMA_DIR_EXT2LOC, &dma);"
TRANSFER += "pi_cl_dma_cmd_wait(&dma);"


@pytest.fixture(params=["-O0", "-O3 -ffast-math"])
def findings(request, write, cc):
    def run(body):
        source = write("app.c", APP.replace("BODY", body))
        return (
            Cluster(Build(source, cc=cc, cflags=request.param, include=DATA / "apps"))
            .run(raises=False)
            .findings
        )

    return run


@pytest.mark.parametrize(
    ("body", "kind", "words", "line"),
    [
        (
            "for (int i = 0; i < nine; i++) a[i] = 2 * i;",
            "out-of-bounds",
            "write past the end of a",
            BODY_LINE,
        ),
        ("far[0] = b[eight - nine];", "out-of-bounds", "read before the start of b", BODY_LINE),
        ('MARK("c", 15, 4)[1] = 0;', "out-of-bounds", "c overlaps b", BODY_LINE),
        ("PULP_SIM_RELEASE(a); a[eight - 1] = 1;", "use-after-free", "a", BODY_LINE),
        ("PULP_SIM_RELEASE(a + 1);", "bad-free", "no buffer is marked", BODY_LINE),
        ("pi_cl_team_fork(8, fill, a);", "out-of-bounds", "write past the end of a", 7),
        (TRANSFER.format(9), "out-of-bounds", "past the end of a", BODY_LINE),
    ],
)
def test_a_fault_between_marked_buffers_is_found(findings, body, kind, words, line):
    (finding,) = findings(body)
    assert (finding.kind, finding.line) == (kind, line)
    assert words in finding.message


def test_sound_uses_pass(findings):
    assert not findings(
        "for (int i = 0; i < eight; i++) b[i] += a[i];"
        + TRANSFER.format(8)
        + 'memcpy(b, a, 4 * eight); PULP_SIM_RELEASE(a); PULP_SIM_RELEASE(b); float *c = MARK("c", 4, 12);'
        + "pi_cl_team_fork(8, fill, c); for (int i = 0; i < 64; i++) arena[i] = 0;"
    )


def test_the_marks_vanish_for_a_real_board(gcc):
    source = """#include "pulp_sim_arena.h"
    void *f(char *p) { void *q = PULP_SIM_BUFFER("q", p, 4); PULP_SIM_RELEASE(q); return q; }"""
    command = ["riscv64-unknown-elf-gcc", "-O2", "-S", "-xc", "-", "-o", "-", f"-I{TOOLCHAIN / 'include'}"]
    marked, plain = (
        subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout
        for text in (source, "void *f(char *p) { return p; }")
    )
    assert marked == plain
