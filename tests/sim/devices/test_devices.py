"""Programs of ours that are laid out like a binary of the SDK, and drive its devices."""
# ruff: noqa: E501 (a line of C is easier to read whole)

import re

import numpy as np
import pytest
from conftest import DATA

from pulp_sim import Build, Error, In, Kernel, Out, check_kernel
from pulp_sim.build import tools
from pulp_sim.sim.cluster import Cluster

BARE = DATA / "bare"


@pytest.fixture
def link(write, tmp_path):
    def link(source, *options):
        sources = [write("app.c", f'#include "bare.h"\n{source}'), BARE / "bare.c", BARE / "start.S"]
        objects = Build(sources, cflags="-O2", include=BARE, isa="xgap9").objects(8)
        files = [write(f"{number}.o", built.code) for number, built in enumerate(objects)]
        tools.run(
            [
                tools.zig(),
                "ld.lld",
                "-T",
                BARE / "link.ld",
                "--nmagic",
                *options,
                *files,
                "-o",
                tmp_path / "app",
            ]
        )
        return tmp_path / "app"

    return link


def run(elf, **options):
    with Cluster(elf, max_instructions=3_000_000, **options) as cluster:
        return cluster.run(raises=False)


def team(body, before="", then=""):
    return f"{before}\nstatic void work(void *arg) {{\n{body}\n}}\nvoid cluster_main(void) {{ fork(work, 0); {then} }}"


def master(body, before=""):
    return f"{before}\nvoid cluster_main(void) {{\n{body}\n}}"


ARRAYS = "L1 volatile int near[8]; int far[4][4] = {{1, 2}, {3, 4}, {5, 6}};"
COPY = "dma_start(TO_L1 | 16, (void *)near, far)"
SOUND = {
    "barrier": team(
        "near[core()] = core(); barrier(); far[core() / 4][core() % 4] = near[7 - core()];",
        ARRAYS,
        "status = far[0][1] != 6;",
    ),
    "mutex": team("lock(); near[0] += core(); unlock();", ARRAYS, "status = near[0] != 28;"),
    "software event": team(
        "if (core() == 5) { near[0] = 9; poke(EVENTS + 0x108, 1); } else if (!core()) { await_event(2); status = near[0] != 9; }",
        ARRAYS,
    ),
    "dma": master(f"dma_wait({COPY}); status = near[1] != 2;", ARRAYS),
    "dma, polled": master(
        f"int id = {COPY}; while (AT(DMA + 4) & 1 << id) {{}} status = near[1] != 2;", ARRAYS
    ),
    "dma, in rows": master(
        "int id = dma_start(TO_L1 | TWO_D | 24, (void *)near, far); poke(DMA, 8); poke(DMA, 16); dma_wait(id); status = near[5] != 6;",
        ARRAYS,
    ),
    "dma, in rows on both sides": master(
        "int id = dma_start(TO_L1 | TWO_D | 1 << 23 | 16, (void *)near, far);"
        "poke(DMA, 8); poke(DMA, 16); poke(DMA, 4); poke(DMA, 8); dma_wait(id); status = near[2] != 2 || near[6] != 4;",
        ARRAYS,
    ),
    "dma, from every core": team(
        "dma_wait(dma_start(TO_L1 | 4, (void *)&near[core()], far)); near[core()]++;",
        ARRAYS,
        "status = near[7] != 2;",
    ),
    "heap": master(
        "volatile int *block = pos_alloc(&pos_pool, 12); block[2] = 1; pos_free(&pos_pool, (void *)block, 12);"
    ),
    "counters": master(
        "CSR_WRITE(0xcc0, 2); CSR_WRITE(0x79f, 0); poke(0x10200418, 1); CSR_WRITE(0xcc1, 1);"
        '__asm__ volatile(".rept 100; nop; .endr"); CSR_WRITE(0xcc1, 0);'
        "status = CSR_READ(0x781) - 100 > 3 || CSR_READ(0x780) || AT(0x10200408) - 100 > 400;"
    ),
    "timer interrupt": master(
        "",
        "void controller_main(void) { poke(0x1a10b014, 500); poke(0x1a10b004, 0x85); pos_await(11); status = AT(0x1a10b00c) != 500; }",
    ),
    "plain storage": master("poke(0x1a100004, 77); status = AT(0x1a100004) != 77;"),
    "the L1 that the ELF asks for": master("*(volatile char *)pos_alloc(&pos_pool, 100000) = 1;"),
}
FAULTY = {
    "race": ("race", "race on near", team("near[0] += core(); /* here */", ARRAYS)),
    "skipped barrier": ("deadlock", "waiting at the barrier", team("if (!core()) barrier();", ARRAYS, "/* here */")),
    "kept mutex": ("deadlock", "holds the critical section", team("lock(); /* here */\nnear[0]++;", ARRAYS)),
    "mutex never taken": ("api-misuse", "has not entered", master("unlock(); /* here */")),
    "read before the wait": ("dma-hazard", "under way", master(f"int id = {COPY};\nstatus = !near[0]; /* here */\ndma_wait(id);", ARRAYS)),
    "wait for the earlier of two": (
        "dma-hazard",
        "near[4]",
        master(f"int a = {COPY}, b = dma_start(TO_L1 | 16, (void *)&near[4], far); dma_wait(a);\nnear[4] = near[0]; /* here */\ndma_wait(b);", ARRAYS),
    ),
    "17 counters": ("deadlock", "16 counters", master("for (int n = 0; n < 17; n++) (void)AT(DMA); /* here */")),
    "heap overrun": ("out-of-bounds", "past the end of an L1 block", master("((volatile int *)pos_alloc(&pos_pool, 12))[3] = 1; /* here */")),
    "use after free": (
        "use-after-free",
        "after it was freed",
        master("volatile int *block = pos_alloc(&pos_pool, 8); pos_free(&pos_pool, (void *)block, 8);\nblock[1] = 1; /* here */"),
    ),
    "fresh block": ("uninitialised", "an L1 block", master('if (*(volatile int *)pos_alloc(&pos_pool, 8)) /* here */\npos_print("x");')),
    "static overrun": (
        "out-of-bounds",
        "past the end of first",
        master('int *at = first;\n#pragma nounroll\nfor (int n = 0; n < 6; n++) __asm__ volatile("p.sw x0, 4(%0!)" : "+r"(at)); /* here */', "L1 int first[4], second[4];"),
    ),
    "recursion": (
        "stack-overflow",
        "deep calls itself",
        team("if (core() == 3) deep(40);", "__attribute__((noinline)) static void deep(int n) { volatile int v = n; if (n) deep(n - 1); v++; } /* here */"),
    ),
    "missing device": ("out-of-bounds", "the uDMA", master("AT(0x1a102080) = 1; /* here */")),
    "missing CSR": ("illegal-instruction", "most CSRs", master("status = CSR_READ(0x7c5); /* here */")),
    "store through NULL": ("out-of-bounds", "NULL", master("poke(0, 1); /* here */")),
    "past the end of L2": ("out-of-bounds", "raise --l2", master("AT(0x1c1a0000) = 1; /* here */")),
}  # fmt: skip


@pytest.mark.parametrize("engine", ["interpreter", pytest.param("translator", marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", SOUND)
def test_each_device_does_its_work(link, monkeypatch, name, engine):
    monkeypatch.setenv("PULP_SIM_ENGINE", engine)
    elf = link(SOUND[name])
    for checks in True, False:
        result = run(elf, checks=checks)
        assert (result.findings, result.warnings, result.value) == ([], [], 0)


@pytest.mark.parametrize("name", FAULTY)
def test_each_fault_is_found_at_its_line(link, name):
    kind, words, source = FAULTY[name]
    (finding,) = run(link(source)).findings
    assert finding.kind == kind
    assert words in " ".join([finding.message, *finding.notes])
    line = 2 + source[: source.index("/* here */")].count("\n")
    assert next(frame.line for frame in finding.site.frames if frame.file.endswith("app.c")) == line


def test_the_console_keeps_each_cores_lines_whole(link):
    result = run(
        link(
            team('pos_print("one "); barrier(); pos_print("line\\n");', then='pos_print("end"); status = 3;')
        )
    )
    assert (result.stdout, result.value) == (b"one line\n" * 8 + b"end", 3)


def test_a_stripped_binary_runs_with_addresses_for_lines(link):
    assert run(link(SOUND["heap"], "--strip-all")).ok
    finding = run(link(FAULTY["race"][2], "--strip-all")).findings[0]
    assert finding.kind == "race"
    assert re.fullmatch("0x1c00....", finding.site.frames[0].function)


def test_the_command_profiles_and_traces_it(link, cli):
    elf = link(SOUND["barrier"])
    done = cli("run", elf, "--profile", "--trace", "work", "--timeline", "t.json")
    assert "core 7" in done.stdout
    assert re.search(r"^work ", done.stderr, re.M)
    assert "barrier" in (cli.folder / "t.json").read_text()
    assert cli.json("run", elf)["isa"] == "xgap9"
    assert "Unicorn cannot run" in cli.error("run", elf, "--engine", "unicorn")
    assert "raise --cores" in cli.error("run", elf, "--cores", 4)
    assert "already built" in cli.error("triage", elf)
    assert "raise --l2" in cli.error("run", link(master("", "int large[2000] = {1};")), "--l2", "20K")


KERNELS = """
struct matMul_args { float *A, *B, *C; int N, M, K, trans_B; };
void mm(void *given) {
    struct matMul_args *p = given;
    for (int i = core(); i < p->N + EXTRA; i += 8)
        for (int j = 0; j < p->M; j++) {
            float sum = 0;
            for (int k = 0; k < p->K; k++)
                sum += p->A[i * p->K + k] * p->B[p->trans_B ? j * p->K + k : k * p->M + j];
            p->C[i * p->M + j] = sum;
        }
    barrier();
}
static void twice(void *values) { ((int *)values)[core()] *= 2; }
int doubled(const int *x, int *y) {
    int *scratch = pos_alloc(&pos_pool, 32);
    for (int n = 0; n < 8; n++) scratch[n] = x[n];
    fork(twice, scratch);
    for (int n = 0; n < 8; n++) y[n] = scratch[n];
    pos_free(&pos_pool, scratch, 32);
    return 5;
}
"""


def test_its_functions_can_be_called_and_checked(link):
    elf = link(master("", "#define EXTRA 0" + KERNELS))
    x = np.arange(8, dtype=np.int32)
    with Cluster(elf) as cluster:
        for _ in range(2):
            result = cluster.call("doubled", In(x), Out(8, np.int32, name="y"))
            assert (result.value, list(result.outputs["y"])) == (5, list(2 * x))
        with pytest.raises(Error, match="did you mean 'doubled'"):
            cluster.call("double")
    check_kernel(Kernel("matmul", elf)).assert_ok()
    faulty = check_kernel(Kernel("matmul", link(master("", "#define EXTRA 1" + KERNELS))), n=3, k=2, m=2)
    assert [finding.kind for finding in faulty.findings] == ["out-of-bounds"]


def test_an_app_of_our_runtime_can_use_the_registers_of_the_dma(write, cc):
    source = """#include "app.h"
    PI_L1 int near; int far = 7;
    static void cluster_main(void *arg) {
        volatile uint32_t *dma = (volatile uint32_t *)ARCHI_MCHAN_DEMUX_ADDR, id = dma[0];
        dma[0] = 4 | 1 << 17 | 1 << 20, dma[0] = (uint32_t)&near, dma[0] = (uint32_t)&far;
        while (WAITS && dma[1] & 1 << id)
            eu_evt_maskWaitAndClr(1 << ARCHI_CL_EVT_DMA0);
        dma[1] = 1 << id;
        status = *(volatile int *)&near != 7;
    }"""
    for waits, kinds in (1, set()), (0, {"dma-hazard"}):
        build = Build(write("m.c", source), cc=cc, include=DATA / "apps", define={"WAITS": waits})
        assert {finding.kind for finding in run(build).findings} == kinds
