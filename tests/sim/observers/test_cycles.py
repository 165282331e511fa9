import csv
import json
import re

import numpy as np
import pytest
from conftest import DATA, DEPTHWISE

from pulp_sim import Build, Error, In, Target
from pulp_sim.sim.cluster import Cluster
from pulp_sim.sim.observers.timing import Timing

TIMING, XPULP = DATA / "timing", DATA / "xpulp" / "timing"
STREAMS = [
    pytest.param(folder, row, id=f"{'xgap9-' * (folder == XPULP)}{row['kernel']}-{row['cores']}")
    for folder in (TIMING, TIMING / "more", XPULP)
    for row in csv.DictReader((folder / "gvsoc.csv").read_text().splitlines())
]

# These loops do not fit in the shared instruction cache, and miss the 2%. A refill from L2 took 19 cycles in
# the GVSoC set-up that measured them, and the default is 18: see docs/cycles.md. The values are their errors
# with a refill of 18 cycles, and of 19.
KNOWN_ERRORS = {
    ("long_loop_5k", "1"): (-0.0326, -0.001),
    ("long_loop_5k", "8"): (-0.0264, 0.0054),
    ("long_loop_8k", "1"): (-0.0418, -0.0006),
    ("long_loop_8k", "8"): (-0.044, -0.0029),
}


def error_against_gvsoc(folder, row, target):
    sources, isa = [TIMING / "driver.c", folder / f"{row['kernel']}.S"], "xgap9" if folder == XPULP else None
    build = Build(sources, define={"CORES": row["cores"]}, isa=isa)
    printed = dict(re.findall(r"(\w+)=(\w+)", Cluster(build, target=target).run().stdout.decode()))
    assert printed["hash"] == row["hash"]
    # Each set was measured in a driver of its own, whose few instructions are in the counts.
    extra = (int(row["instructions"]) - int(printed["instructions"])) / int(row["cores"])
    assert (0 if folder == TIMING else -1) <= extra <= 10
    return int(printed["cycles"]) / int(row["cycles"]) - 1


@pytest.mark.parametrize(("folder", "row"), STREAMS)
def test_cycles_agree_with_gvsoc(folder, row):
    error = error_against_gvsoc(folder, row, Target())
    if known := KNOWN_ERRORS.get((row["kernel"], row["cores"])):
        errors = error, error_against_gvsoc(folder, row, Target(shared_miss=19))
        assert errors == pytest.approx(known, abs=0.0005)
    else:
        assert abs(error) < 0.02


def cost(write, body, *, cores=1, memory="l1", **target):
    """Cycles for each repetition of some instructions, in a loop that stays in the private cache."""

    def cycles(repetitions):
        lines = f".rept {repetitions}\n{body}\n.endr"
        source = write(
            "k.S", f".globl k\nk: li t0, 200\nli t1, 7\n1: {lines}\naddi t0, t0, -1\nbnez t0, 1b\nret\n"
        )
        cluster = Cluster(source, target=Target(cores=cores, **target), timing=True, checks=False)
        return cluster.call("k", In(np.ones(64, "f4"), memory=memory), team=True).cycles.total

    return (cycles(16) - cycles(8)) / (8 * 200)


@pytest.mark.parametrize(
    ("body", "options", "cycles"),
    [
        ("add t2, t1, t1", {}, 1),
        ("lw t2, 0(a0)\nadd t3, t1, t1", {}, 2),
        ("lw t2, 0(a0)\nadd t3, t2, t1", {}, 3),
        ("lw t2, 0(a0)\nsw t2, 4(a0)", {}, 3),
        ("mul t2, t1, t1\nadd t3, t2, t1", {}, 3),
        ("mulh t2, t1, t1", {}, 5),
        ("lw t2, 2(a0)", {}, 2),
        ("div t2, t0, t1", {}, 3 + 29),
        ("neg t2, t1\nrem t2, t0, t2", {}, 1 + 2 + 29),
        ("beqz t1, 1b", {}, 1),
        ("bnez t1, 2f\nnop\n2:", {}, 3),
        ("j 2f\n2:", {}, 2),
        ("fdiv.s ft0, ft1, ft2", {}, 14),
        ("fdiv.s ft0, ft1, ft2", {"cores": 4}, 4 * 14),
        ("lw t2, 0(a0)", {"memory": "l2"}, 15),
        ("lw t2, 0(a0)", {"memory": "l2", "l2_latency": 40}, 40),
        ("lw t2, 0(a0)", {"cores": 8}, 8),
        ("fmadd.s ft0, ft1, ft2, ft0", {"cores": 4}, 1),
        ("fmadd.s ft0, ft1, ft2, ft0", {"cores": 8}, 2),
        ("fmadd.s ft0, ft1, ft2, ft0", {"cores": 8, "fpus": 8}, 1),
        ("fcvt.w.s t2, ft1", {"cores": 8}, 2),
        ("flt.s t2, ft1, ft2", {"cores": 8}, 1),
    ],
)
def test_each_rule(write, body, options, cycles):
    assert cost(write, body, **options) == pytest.approx(cycles, rel=0.03)


@pytest.mark.parametrize(("size", "measured"), [(256, 1.02), (1024, 1.42), (2048, 1.50), (16384, 5.4)])
def test_straight_loops_run_as_on_gvsoc(write, size, measured):
    body = f".option norvc\n.balign 16\n1: .rept {size // 4 - 3}\nnop\n.endr\n"
    body += "addi t0, t0, -1\nbeqz t0, 2f\nj 1b\n2: ret"
    result = Cluster(write("k.S", f".globl k\nk: li t0, 50\n{body}\n"), timing=True).call("k")
    assert result.cycles.total / result.instructions == pytest.approx(measured, rel=0.03)


PERF = """
#include "pmsis.h"
PI_L2 char far[8000];
PI_L1 char near[8000];
void nothing(void *arg) {}
void barriers(void *arg) { for (int i = 0; i < 100; i++) pi_cl_team_barrier(); }
void start(void) { pi_perf_conf(~0u); pi_perf_reset(); pi_perf_start(); }
int forks(void) {
    start();
    for (int i = 0; i < 100; i++) pi_cl_team_fork(8, nothing, 0);
    return pi_perf_read(PI_PERF_CYCLES);
}
int meetings(void) { start(); pi_cl_team_fork(8, barriers, 0); return pi_perf_read(PI_PERF_CYCLES); }
int transfer(int work, int event) {
    pi_cl_dma_cmd_t copy;
    start();
    pi_cl_dma_cmd((uint32_t)far, (uint32_t)near, sizeof far, PI_CL_DMA_DIR_EXT2LOC, &copy);
    while (work--) __asm__ volatile("");
    pi_cl_dma_cmd_wait(&copy);
    pi_perf_stop();
    for (volatile int i = 0; i < 100; i++);
    return pi_perf_read(event);
}"""


def test_forks_barriers_and_dma(write):
    cluster, cycles, active, taken = Cluster(write("perf.c", PERF), timing=True), 17, 0, 9
    assert cluster.call("forks").value / 100 == pytest.approx(43 + 4, abs=3)  # 4 for the loop
    assert cluster.call("meetings").value / 100 == pytest.approx(9 + 4, abs=2)
    alone, overlapped, hidden = (cluster.call("transfer", work, cycles).value for work in (0, 200, 500))
    assert alone == overlapped == pytest.approx(25 + 1000, abs=20)
    assert hidden == pytest.approx(4 * 500, abs=30)
    assert cluster.call("transfer", 0, active).value < 40
    assert cluster.call("transfer", 500, taken).value == 499


@pytest.mark.slow
def test_bench_compares_cores_and_accounts_for_every_cycle(cli, tmp_path):
    command = [
        "bench",
        "matmul",
        "n=16",
        "k=16",
        "m=16",
        "--cores",
        "1,8",
        "--profile",
        "--plot",
        "p.png",
        "--timeline",
        "t.json",
    ]
    results = cli.json(*command)["results"]
    assert {r["variant"] for r in results} == {"default", "impl=plain", "impl=tiled"}
    for r in results:
        assert (r["macs"], r["macs_per_cycle"]) == (4096, 4096 / r["cycles"])
        assert r["instructions"] + sum(r["stalls"].values()) == r["cycles"] * r["cores"]
        assert (
            sum(row["cycles"] for row in r["profile"]["lines"])
            == r["cycles"] * r["cores"] - r["stalls"]["waiting"]
        )
        assert (r["speedup"] > 1) == (r["cores"] == 8)
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    names = {event["name"] for event in json.loads((tmp_path / "t.json").read_text())["traceEvents"]}
    assert names >= {"run", "join", "thread_name"}
    assert "MAC/cycle" in cli(*command[:5], "impl=plain").stdout


def test_bench_refuses_a_wrong_kernel(cli):
    report = cli.json("bench", "depthwise", "c=9", "--kernels", DEPTHWISE, "-DDEFECT=5", status=1)
    assert (report["results"], report["verdict"]) == ([], "fail")


@pytest.mark.slow
def test_a_baseline_catches_a_regression(cli):
    bench = ["bench", "depthwise", "c=2", "--step", "forward", "--kernels", DEPTHWISE]
    cli(*bench, "--save-baseline", "base.json")
    cli(*bench, "--baseline", "base.json", "--tolerance", 0)
    assert "the baseline has" in cli(*bench, "--baseline", "base.json", "--cflags=-O0", status=1).stdout
    assert "no result" in cli.error(*bench, "h=9", "--baseline", "base.json")
    old = cli.json(*bench, "--baseline", DATA / "formats" / "baseline-1.json", "--cflags=-O0", status=1)
    assert old["results"][0]["regression"]


def test_run_profiles_by_function(cli):
    report = cli.json("run", TIMING / "driver.c", TIMING / "matmul_naive.S", "-DCORES=8", "--profile")
    assert report["profile"]["functions"][0]["function"] == "kernel"
    assert report["profile"]["lines"][0]["file"].endswith("matmul_naive.S")


def test_a_chip_is_described_in_toml(write):
    assert Target.load(write("chip.toml", '\ufeffcores = 4\r\nl1 = "128K"\r\n')) == Target(cores=4, l1=131072)
    for text, words in {"fpu = 2": "'fpus'", "l1_banks = 12": "power of two", "cores = ": "TOML"}.items():
        with pytest.raises(Error, match=words):
            Target.load(write("chip.toml", text))


CONTENDERS = """
#include "pmsis.h"
PI_L1 volatile float near[256];
PI_L2 volatile float far[256];
int contend(void)
{
    unsigned seed = pi_core_id();
    float sum = 1;
    for (int i = 0; i < 3000; i++) {
        seed = seed * 1664525 + 1013904223;
        switch (seed >> 28) {
        case 0: sum /= near[0] + 2; break;
        case 1: sum += far[seed >> 8 & 255]; break;
        case 2: seed += seed / (i + 1); break;
        default: sum = sum * near[seed >> 8 & 255] + near[i & 255];
        }
    }
    return sum;
}
"""


@pytest.mark.parametrize("cores", [2, 7, 8, 9, 16])
@pytest.mark.parametrize("chip", [{}, {"l1_banks": 1, "fpus": 1, "l2_latency": 300, "private_cache": 64}])
def test_arbitrating_in_vectors_changes_no_cycle(monkeypatch, write, cores, chip):
    def timed():
        target = Target(cores=cores, **chip)
        cluster = Cluster(write("contend.c", CONTENDERS), target=target, timing=True, checks=False)
        cycles = cluster.call("contend", team=True).cycles
        return cycles.total, cycles.active, cycles.shares, cycles.listing()

    def begin_one_core_at_a_time(self, conditions):
        begin(self, conditions)
        self.state.all_free_at = 1 << 63

    in_vectors, begin = timed(), Timing.begin
    monkeypatch.setattr(Timing, "begin", begin_one_core_at_a_time)
    assert timed() == in_vectors
    assert in_vectors[2]["bank"] > 0
