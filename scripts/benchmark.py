#!/usr/bin/env python3
"""Measures the speed and memory use of pulp-sim, and compares it with QEMU and bare Unicorn.

Run it on a quiet machine: .venv/bin/python scripts/benchmark.py
"""

import argparse
import importlib.util
import itertools
import json
import math
import os
import runpy
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import cffi
import unicorn
from unicorn import riscv_const

from pulp_sim import Build, Cluster, Kernel, Target, emulate
from pulp_sim.build import host, runtime, tools
from pulp_sim.elf.program import Program
from pulp_sim.model.target import L2_BASE
from pulp_sim.report.terminal import say, table
from pulp_sim.sim.machine.memory import Memory
from pulp_sim.support.files import KERNELS, TOOLCHAIN

HERE = Path(__file__).resolve().parent / "workloads"
NETWORKS = HERE.parent.parent / "examples" / "pytorch" / "models.py"
SOURCES = [
    HERE / "kernels.c",
    *(s for op in ("conv2d", "matmul", "depthwise") for s in Kernel(op).build.sources),
]
ONE_CORE = [HERE / "one_core", KERNELS]
WORKLOADS = ("conv2d", "matmul", "depthwise", "im2col")
MACS = {"conv2d": 16 * 16 * 64 * 9, "matmul": 64 * 48 * 48, "depthwise": 8 * 256 * 9}  # in one repetition
TARGET = Target(l1=128 << 10)
SHORT, LONG = 20_000_000, 400_000_000  # instructions in a run of a slow and of a fast contestant
ROUNDS = 7
MODES: dict[str, dict[str, bool]] = {
    "unchecked": {"checks": False},
    "checked": {"checks": True},
    "timed": {"checks": False, "timing": True},
}

FFI = cffi.FFI()
FFI.cdef("".join(f"unsigned {name}(int);" for name in WORKLOADS))

Timed = Callable[[], tuple[float, int]]  # instructions a second, and the digest


def cluster_for(tier: str, mode: str, cores: int, isa: str | None = None) -> Cluster:
    with mock.patch.dict(os.environ, PULP_SIM_ENGINE=tier):
        build = Build(SOURCES, include=ONE_CORE if cores == 1 else KERNELS, isa=isa)
        return Cluster(build, cores=cores, target=TARGET, max_instructions=math.inf, **MODES[mode])


def on_pulp_sim(cluster: Cluster, name: str, times: int) -> Timed:
    def run() -> tuple[float, int]:
        result = cluster.call(name, times)
        return result.instructions / result.seconds, int(result.value or 0)

    return run


def on_bare_unicorn(build: Build, instructions: int) -> Timed:
    """Runs on Unicorn with pulp-sim's tuning (virtual TLB, no executable data), and no hook that counts."""
    image = Program(build.link(1, ["_start"])).image
    memory, engine = Memory(image, TARGET), unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
    engine.ctl_set_tlb_mode(unicorn.UC_TLB_VIRTUAL)
    for region in memory.regions:
        engine.mem_map(region.base, region.end - region.base)
        engine.mem_write(region.base, memory.read(region.base, region.heap_start - region.base))

    def fill(_: Any, address: int, access: int, entry: Any, data: Any) -> bool:
        is_code = L2_BASE <= address < memory.l2.data_start
        entry.paddr, entry.perms = (
            address,
            unicorn.UC_PROT_READ | (unicorn.UC_PROT_EXEC if is_code else unicorn.UC_PROT_WRITE),
        )
        return True

    engine.hook_add(unicorn.UC_HOOK_TLB_FILL, fill)
    engine.hook_add(unicorn.UC_HOOK_INTR, lambda *_: engine.emu_stop())
    engine.ctl_exits_enabled(True)
    engine.reg_write(riscv_const.UC_RISCV_REG_MSTATUS, 0x6000)

    def run() -> tuple[float, int]:
        engine.reg_write(riscv_const.UC_RISCV_REG_SP, memory.l1.end)
        started = time.perf_counter()
        engine.emu_start(image.addresses["_start"], 0)
        return instructions / (time.perf_counter() - started), engine.reg_read(riscv_const.UC_RISCV_REG_A0)

    return run


def on_qemu(build: Build, idle: Build, instructions: int, folder: Path) -> Timed:
    """Runs the same objects as a Linux program, and subtracts the time of a run with no repetitions."""
    for name, each in ("busy", build), ("idle", idle):
        objects = [*each.objects(1), *runtime.objects(each.architecture)]
        for number, built in enumerate(objects):
            (folder / f"{number}.o").write_bytes(built.code)
        tools.run(
            [tools.zig(), "ld.lld", "--gc-sections", "-o", name, *(f"{n}.o" for n in range(len(objects)))],
            cwd=folder,
        )

    def once(name: str) -> tuple[float, int]:
        started = time.perf_counter()
        status = subprocess.run(["qemu-riscv32", folder / name]).returncode
        return time.perf_counter() - started, status

    def run() -> tuple[float, int]:
        seconds, status = once("busy")
        return instructions / (seconds - once("idle")[0]), status

    return run


def on_host(library: Any, name: str, times: int, instructions: int) -> Timed:
    def run() -> tuple[float, int]:
        started = time.perf_counter()
        getattr(library, name)(times)
        return instructions / (time.perf_counter() - started), -1  # its floats are summed in another order

    return run


def fastest(runners: dict[str, Timed]) -> dict[str, float]:
    """Each runner's best MIPS. They alternate, so that load affects all alike. Their results must agree."""
    rounds = [{name: run() for name, run in runners.items()} for _ in range(ROUNDS)]
    if len({digest & 255 for each in rounds for _, digest in each.values() if digest >= 0}) != 1:
        sys.exit(f"the digests differ: {rounds[0]}")
    return {name: max(each[name][0] for each in rounds) / 1e6 for name in runners}


def contestants(name: str, host_library: Any, folder: Path) -> dict[str, Timed]:
    once, twice = (cluster_for("unicorn", "unchecked", 1).call(name, times).instructions for times in (1, 2))

    def sized(wanted: int) -> tuple[int, int]:
        times = wanted // (twice - once)
        return times, once + (times - 1) * (twice - once)

    def alone(times: int) -> Build:
        return Build(
            [*SOURCES, HERE / "start.S"], include=ONE_CORE, define={"WORKLOAD": name, "TIMES": times}
        )

    runners = {"bare Unicorn": on_bare_unicorn(alone(sized(SHORT)[0]), sized(SHORT)[1])}
    if shutil.which("qemu-riscv32"):
        times, instructions = sized(LONG if name == "im2col" else SHORT)  # its floats are slow
        runners["QEMU"] = on_qemu(alone(times), alone(0), instructions, folder)
    runners["host"] = on_host(host_library, name, *sized(LONG))
    ways = itertools.product((1, 8), ("unicorn", "native"), MODES)
    for cores, tier, mode in (*ways, (1, "interpreter", "unchecked")):
        times, _ = sized(LONG if tier == "native" and mode != "timed" else SHORT)
        runners[f"{tier}, {mode}{', 8 cores' * (cores > 1)}"] = on_pulp_sim(
            cluster_for(tier, mode, cores), name, times
        )
    return runners


RATIOS = [
    ("native, unchecked", "bare Unicorn"),
    ("native, unchecked", "QEMU"),
    ("native, unchecked", "host"),
    ("native, checked, 8 cores", "bare Unicorn"),
    ("native, checked, 8 cores", "unicorn, checked, 8 cores"),
    ("native, timed", "unicorn, timed"),
    ("native, timed, 8 cores", "unicorn, timed, 8 cores"),
    ("interpreter, unchecked", "unicorn, unchecked"),
]


def peers(folder: Path) -> None:
    options = ["-O3", "-ffast-math", "-w", "-DNUM_CORES=1"]
    options += [f"-I{path}" for path in (*ONE_CORE, TOOLCHAIN / "include")]
    (folder / "host.so").write_bytes(host.shared_library([*dict.fromkeys(SOURCES)], options))
    library = FFI.dlopen(str(folder / "host.so"))
    speeds = [fastest(contestants(name, library, folder)) for name in WORKLOADS]
    table(["MIPS", *WORKLOADS], [(name, *(round(each[name]) for each in speeds)) for name in speeds[0]])
    say()
    rows = [
        (f"{a} / {b}", *(f"{each[a] / each[b]:.2f}" for each in speeds)) for a, b in RATIOS if b in speeds[0]
    ]
    table(["ratio", *WORKLOADS], rows)


def xpulp(folder: Path) -> None:
    """The same work in other instructions, so the speeds are multiply-accumulates a second."""

    def timed(cluster: Cluster, name: str) -> Timed:
        times = LONG // 2 // MACS[name]
        return lambda: (times * MACS[name] / cluster.call(name, times).seconds, 0)

    rows, sets = [], ("rv32imfc", "xpulpv2", "xgap9")
    for name, mode in itertools.product(MACS, ("unchecked", "checked")):
        speeds = fastest({isa: timed(cluster_for("native", mode, 8, isa), name) for isa in sets})
        rows.append((f"{name}, {mode}", *map(round, speeds.values())))
    table(["million MAC a second, 8 cores", *sets], rows)


def services(folder: Path) -> None:
    def microseconds(cluster: Cluster, name: str) -> str:
        return f"{min(cluster.call(name, 20_000).seconds for _ in range(ROUNDS)) / 20_000 * 1e6:.2f}"

    rows = [
        (f"{name}, {tier}", *(microseconds(cluster_for(tier, mode, 8), name) for mode in MODES))
        for name, tier in itertools.product(("forks", "transfers"), ("unicorn", "native"))
    ]
    table(["microseconds each", *MODES], rows)


def command(folder: Path, *words: object) -> tuple[float, int, str]:
    """Runs pulp-sim, and returns its time in seconds, its peak memory in MB, and its stdout.

    It is started from a small parent process, so that this script's memory does not count towards the peak.
    """
    variables = os.environ | {"PULP_SIM_CACHE": str(folder / "cache")}
    measure = "import os, sys; child = os.spawnv(os.P_NOWAIT, sys.executable, sys.argv[1:])"
    measure += "; print(os.wait4(child, 0)[2].ru_maxrss)"
    line = [sys.executable, "-S", "-c", measure, sys.executable, "-m", "pulp_sim", *map(str, words)]
    started = time.perf_counter()
    done = subprocess.run(line, cwd=folder, env=variables, capture_output=True, text=True)
    seconds, (printed, _, peak) = time.perf_counter() - started, done.stdout.rstrip().rpartition("\n")
    if "error" in done.stderr or "FAIL" in done.stderr + printed or '"verdict": "fail"' in printed:
        sys.exit(f"{words} failed:\n{printed}{done.stderr}")
    return seconds, int(peak) >> 10, printed


def commands(folder: Path) -> None:
    rows = [("check, cold cache", *command(folder, "check")[:2])]
    for words in ["check"], ["check", "conv2d", "h=6"], ["--help"]:
        rows.append((f"{' '.join(words)}, warm", *min(command(folder, *words)[:2] for _ in range(ROUNDS))))
    table(
        ["whole process", "seconds", "MB"], [(name, f"{seconds:.2f}", peak) for name, seconds, peak in rows]
    )


def fuzzing(folder: Path) -> None:
    def rate(op: str, jobs: int) -> float:
        report = json.loads(command(folder, "fuzz", op, "--cases", 6000, "--jobs", jobs, "--json")[2])
        return float(report["cases"] / report["seconds"])

    rows = []
    for op in ("conv2d", "depthwise", "matmul"):
        rounds = [[rate(op, jobs) for jobs in (1, 2)] for _ in range(3)]
        rows.append((op, *(round(max(rates)) for rates in zip(*rounds, strict=True))))
    table(["cases a second, checkers on", "one job", "two jobs"], rows)


def earlier(folder: Path) -> None:
    """This checkout beside the one that PULP_SIM_EARLIER names. They take turns on one processor."""
    if not (other := os.environ.get("PULP_SIM_EARLIER")):
        return say("PULP_SIM_EARLIER names no checkout, so no earlier release is measured")

    def rates(checkout: str, edit: int) -> dict[str, float]:
        variables = os.environ | {"PULP_SIM_CACHE": str(folder / "cache"), "PYTHONPATH": checkout}
        line = [
            "taskset",
            "-c",
            str(min(os.sched_getaffinity(0))),
            sys.executable,
            str(HERE / "rates.py"),
            str(edit),
        ]
        return dict(json.loads(subprocess.check_output(line, env=variables)))

    rounds = [[rates(each, edit) for each in (other, str(HERE.parent.parent))] for edit in (1, 2, 3)]
    best = {name: [max(each[side][name] for each in rounds) for side in (0, 1)] for name in rounds[0][0]}
    rows = [(name, round(then), round(now), f"{now / then:.1f}") for name, (then, now) in best.items()]
    return table(["", "earlier", "now", "ratio"], rows)


def app(folder: Path, workload: str, times: int) -> list[object]:
    """The words of a command that runs a workload, which is already built."""
    entry = f"unsigned {workload}(int); static void task(void *unused) {{ {workload}({times}); }}"
    send = "pi_cluster_open(&cluster); pi_cluster_send_task_to_cl(&cluster, pi_cluster_task(&t, task, 0))"
    start = f"int main(void) {{ struct pi_device cluster; struct pi_cluster_task t; {send}; }}"
    (main := folder / f"main_{workload}_{times}.c").write_text(f'#include "pmsis.h"\n{entry}\n{start}')
    command(folder, "build", main, *SOURCES, "-I", KERNELS, "-o", elf := main.with_suffix(".elf"))
    return ["run", elf, "--l1", "128K", "--max-instructions", 10**11]


def large_app(folder: Path) -> list[object]:
    """About 25,000 instructions, all of them equally hot, which is the worst case for translation."""
    body = "for (int i = 0; i < 32; i++) y[i] = x[i] * {0}.5f + x[i + 1 + {0} % 5] * y[i];"
    functions = "".join(
        f"__attribute__((noinline)) void f{n}(void) {{ {body.format(n)} }}\n" for n in range(150)
    )
    calls = "".join(f"f{n}();" for n in range(150))
    main = f"int main(void) {{ for (int n = 0; n < 30000; n++) {{ {calls} }} }}"
    (folder / "large.c").write_text(f"float x[40], y[32];\n{functions}{main}")
    command(folder, "build", "large.c", "-o", "large.elf")
    return ["run", "large.elf", "--max-instructions", 10**11]


def translation(folder: Path) -> None:
    """The first run translates and the second finds that code in the cache. The engine is built before."""
    for mode in [], ["--no-checks"]:
        command(folder, *app(folder, "forks", 1), "--engine", "native", *mode)
    rows = []
    for name, words in ("conv2d", app(folder, "conv2d", 1000)), ("25,000 instructions", large_app(folder)):
        for mode in [], ["--no-checks"]:
            (cold, peak, _), (warm, _, _) = (
                command(folder, *words, "--engine", "native", *mode) for _ in range(2)
            )
            rows.append((" ".join([name, *mode]), f"{cold:.1f}", f"{warm:.1f}", f"{cold - warm:.1f}", peak))
    table(["translation", "cold, s", "warm, s", "added", "cold, MB"], rows)


def tiled(folder: Path) -> None:
    """With large tiles it has about as many instructions and transfers as Deeploy's largest test."""
    sources, rows = sorted((NETWORKS.parent.parent / "cmake").glob("*.c")), []
    shapes = {
        "large tiles": "-DROWS=512 -DWIDTH=128 -DTILE_ROWS=32 -DPASSES=7",
        "small tiles": "-DROWS=2000 -DPASSES=50",
    }
    for (name, macros), mode in itertools.product(shapes.items(), ([], ["--no-checks"])):
        command(folder, "build", *sources, "--target", "siracusa", *macros.split(), "-o", "tiled.elf")
        cold, *later = (
            command(folder, "run", "tiled.elf", "--target", "siracusa", "--json", *mode) for _ in range(4)
        )
        count = json.loads(cold[2])["instructions"]
        speeds = (f"{count / run[0] / 1e6:.0f}" for run in (cold, min(later)))
        rows.append((" ".join([name, *mode]), count, *speeds, cold[1]))
    table(["with the timer", "instructions", "cold, MIPS", "warm, MIPS", "cold, MB"], rows)


def growth(folder: Path) -> None:
    def files(count: int) -> list[object]:
        (sources := folder / f"files_{count}").mkdir()
        for n in range(count):
            (sources / f"f{n}.c").write_text(f"int f{n + 1}(void); int f{n}(void) {{ return f{n + 1}(); }}")
        (sources / "main.c").write_text(
            f"int f0(void); int f{count}(void) {{ return 0; }} int main(void) {{ return f0(); }}"
        )
        return ["run", sources / "*.c"]

    scales: dict[str, tuple[Callable[[int], list[object]], int]] = {
        "conv2d calls, checked": (lambda n: app(folder, "conv2d", n), 4000),
        "forks, checked": (lambda n: app(folder, "forks", n), 100_000),
        "fuzzing cases": (lambda n: ["fuzz", "depthwise", "--cases", n], 5000),
        "source files, cold": (files, 30),
    }
    rows = []
    for name, (words, count) in scales.items():
        (short, small, _), (long, large, _) = (command(folder, *words(n)) for n in (count, 10 * count))
        rows.append((f"{count:,} {name}", f"{short:.1f}", f"{long:.1f}", f"{long / short:.1f}", small, large))
    table(["growth", "seconds", "at ten times", "ratio", "MB", "at ten times"], rows)


def networks(folder: Path) -> None:
    """A training step of each of the example's networks on one sample, with the checkers on."""
    if not importlib.util.find_spec("torch"):
        return say("PyTorch is not installed, so no network is measured")
    import torch

    rows = []
    for name, (make, shape) in runpy.run_path(str(NETWORKS))["MODELS"].items():
        emulate(make(), target="siracusa")(
            torch.randn(1, *shape)
        ).square().mean().backward()  # fills the cache
        net, seconds = emulate(make(), target="siracusa"), []
        for _ in range(1 + ROUNDS):
            started = time.perf_counter()
            net(torch.randn(1, *shape)).square().mean().backward()
            seconds.append(time.perf_counter() - started)
        (report := net.report()).assert_ok()
        rows.append((name, f"{seconds[0]:.2f}", f"{statistics.median(seconds[1:]):.2f}", report.cycles))
    return table(["a training step", "first, seconds", "median of the later", "cycles"], rows)


def training(folder: Path) -> None:
    """A round of fine-tuning with an exported program, beside the conv2d on the same instruction set."""
    if not importlib.util.find_spec("torch"):
        return say("PyTorch is not installed, so no training is measured")
    cluster = cluster_for("native", "unchecked", 8, Target.named("siracusa").isa)
    conv2d = fastest({"": on_pulp_sim(cluster, "conv2d", LONG // 2 // MACS["conv2d"])})[""]
    rows = [
        (passes, f"{seconds:.1f}", round(instructions / seconds / 1e6), round(conv2d), peak)
        for passes, seconds, instructions, peak in json.loads(
            subprocess.check_output([sys.executable, HERE / "round.py", "2160"], cwd=folder)
        )
    ]
    return table(["passes of SpeechNet", "seconds", "MIPS", "conv2d's MIPS", "peak MB so far"], rows)


PARTS = {
    part.__name__: part
    for part in (
        peers,
        xpulp,
        services,
        commands,
        fuzzing,
        earlier,
        translation,
        tiled,
        growth,
        networks,
        training,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        for part in chosen:
            PARTS[part](Path(scratch))
            say()
