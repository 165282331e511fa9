#!/usr/bin/env python3
"""Measures the speed and memory use of pulp-sim, and compares it with QEMU and bare Unicorn.

Run it on a quiet machine: .venv/bin/python scripts/benchmark.py
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cffi
import unicorn
from unicorn import riscv_const

from pulp_sim import Build, Cluster, Kernel, Target
from pulp_sim.build import host, runtime, tools
from pulp_sim.elf.program import Program
from pulp_sim.model.target import L2_BASE
from pulp_sim.report.terminal import say, table
from pulp_sim.sim.memory import Memory
from pulp_sim.support.files import KERNELS, TOOLCHAIN

HERE = Path(__file__).resolve().parent / "workloads"
SOURCES = [
    HERE / "kernels.c",
    *(s for op in ("conv2d", "matmul", "depthwise") for s in Kernel(op).build.sources),
]
ONE_CORE = [HERE / "one_core", KERNELS]
WORKLOADS = ("conv2d", "matmul", "depthwise", "im2col")
TARGET = Target(l1=128 << 10)
INSTRUCTIONS = 40_000_000
ROUNDS = 5
MODES: dict[str, dict[str, bool]] = {
    "unchecked": {"checks": False},
    "checked": {"checks": True},
    "timed": {"checks": False, "timing": True},
}

FFI = cffi.FFI()
FFI.cdef("".join(f"unsigned {name}(int);" for name in WORKLOADS) + "void empty_hook(void);")
FFI.cdef("int uc_hook_add(void *, size_t *, int, void *, void *, uint64_t, uint64_t, ...);")

Timed = Callable[[], tuple[float, int]]  # seconds, and the digest


def on_pulp_sim(cluster: Cluster, name: str, times: int) -> Timed:
    def run() -> tuple[float, int]:
        result = cluster.call(name, times)
        return result.seconds, int(result.value or 0)

    return run


def on_bare_unicorn(build: Build, native: Any, hook: int | None = None) -> Timed:
    """Runs on Unicorn with pulp-sim's tuning (virtual TLB, no executable data), and an empty hook or none."""
    image = Program(build.link(1, ["_start"])).image
    memory, engine = Memory(image, TARGET), unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
    memory.reset()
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
    if hook:
        core = FFI.dlopen(str(tools.package_directory("unicorn") / "lib" / "libunicorn.so.2"))
        core.uc_hook_add(
            FFI.cast("void *", engine._uch.value),
            FFI.new("size_t *"),
            hook,
            native.empty_hook,
            FFI.NULL,
            1,
            0,
        )
    engine.reg_write(riscv_const.UC_RISCV_REG_MSTATUS, 0x6000)

    def run() -> tuple[float, int]:
        engine.reg_write(riscv_const.UC_RISCV_REG_SP, memory.l1.end)
        started = time.perf_counter()
        engine.emu_start(image.addresses["_start"], 0)
        return time.perf_counter() - started, engine.reg_read(riscv_const.UC_RISCV_REG_A0)

    return run


def on_qemu(build: Build, idle: Build, folder: Path) -> Timed:
    """Runs the same objects as a Linux program, and subtracts the time of a run with no repetitions."""
    for name, each in ("busy", build), ("idle", idle):
        objects = [*each.objects(1), *runtime.objects(each.abi)]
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
        return seconds - once("idle")[0], status

    return run


def on_host(library: Any, name: str, times: int) -> Timed:
    def run() -> tuple[float, int]:
        started = time.perf_counter()
        getattr(library, name)(times)
        return time.perf_counter() - started, -1  # its floats are summed in another order

    return run


def fastest(runners: dict[str, Timed]) -> dict[str, float]:
    """Each runner's best time. They alternate, so that load affects all alike. Their results must agree."""
    rounds = [{name: run() for name, run in runners.items()} for _ in range(ROUNDS)]
    if len({digest & 255 for each in rounds for _, digest in each.values() if digest >= 0}) != 1:
        sys.exit(f"the digests differ: {rounds[0]}")
    return {name: min(each[name][0] for each in rounds) for name in runners}


def sized(cluster: Cluster, name: str) -> tuple[int, int]:
    once, twice = (cluster.call(name, times).instructions for times in (1, 2))
    times = INSTRUCTIONS // (twice - once)
    return times, once + (times - 1) * (twice - once)


def peers(folder: Path) -> None:
    options = [
        "-O3",
        "-ffast-math",
        "-w",
        "-DNUM_CORES=1",
        *(f"-I{path}" for path in (*ONE_CORE, TOOLCHAIN / "include")),
    ]
    (folder / "host.so").write_bytes(
        host.shared_library([*dict.fromkeys(SOURCES), HERE / "empty_hook.c"], options)
    )
    native, rows, floors = FFI.dlopen(str(folder / "host.so")), [], []
    clusters = {
        m: Cluster(Build(SOURCES, include=ONE_CORE), cores=1, target=TARGET, **how)
        for m, how in MODES.items()
    }
    for name in WORKLOADS:
        times, instructions = sized(clusters["unchecked"], name)
        busy, idle = (
            Build([*SOURCES, HERE / "start.S"], include=ONE_CORE, define={"WORKLOAD": name, "TIMES": n})
            for n in (times, 0)
        )
        runners = {mode: on_pulp_sim(cluster, name, times) for mode, cluster in clusters.items()}
        runners |= {"bare": on_bare_unicorn(busy, native), "host": on_host(native, name, times)}
        runners["block"] = on_bare_unicorn(busy, native, unicorn.UC_HOOK_BLOCK)
        runners["code"] = on_bare_unicorn(busy, native, unicorn.UC_HOOK_CODE)
        runners |= {"qemu": on_qemu(busy, idle, folder)} if shutil.which("qemu-riscv32") else {}
        mips = {runner: instructions / seconds / 1e6 for runner, seconds in fastest(runners).items()}
        ratios = [
            mips["unchecked"] / mips[other] if other in mips else float("nan")
            for other in ("bare", "qemu", "checked")
        ]
        speeds = [
            round(mips[runner]) if runner in mips else "-" for runner in (*MODES, "bare", "qemu", "host")
        ]
        rows.append([name, *speeds, *(f"{ratio:.2f}" for ratio in ratios)])
        floors.append([name, *(f"{mips[hook] / mips['bare']:.2f}" for hook in ("block", "code"))])
    table(["MIPS, one core", *MODES, "bare Unicorn", "QEMU", "host", "/bare", "/QEMU", "/checked"], rows)
    say()
    table(["an empty hook, over bare Unicorn", "on blocks", "on instructions"], floors)


def eight_cores(folder: Path) -> None:
    clusters = {
        mode: Cluster(Build(SOURCES, include=KERNELS), target=TARGET, **how) for mode, how in MODES.items()
    }
    rows = []
    for name in WORKLOADS:
        times, instructions = sized(clusters["unchecked"], name)
        seconds = fastest({mode: on_pulp_sim(cluster, name, times) for mode, cluster in clusters.items()})
        rows.append(
            [
                name,
                *(round(instructions / s / 1e6) for s in seconds.values()),
                f"{seconds['checked'] / seconds['unchecked']:.2f}",
            ]
        )
    seconds = fastest({mode: on_pulp_sim(cluster, "forks", 2000) for mode, cluster in clusters.items()})
    rows.append(["an empty fork and join, us", *(round(s / 2000 * 1e6) for s in seconds.values()), ""])
    table(["MIPS, eight cores", *MODES, "/checked"], rows)


def command(folder: Path, *words: object, cache: str = "cache") -> tuple[float, int, str]:
    """Runs pulp-sim, and returns its time in seconds, its peak memory in MB, and its stdout.

    It is started from a small parent process, so that this script's memory does not count towards the peak.
    """
    variables = os.environ | {"PULP_SIM_CACHE": str(folder / cache)}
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
    rows = []
    for op in ("conv2d", "depthwise", "matmul"):
        reports = [
            json.loads(command(folder, "fuzz", op, "--cases", 3000, "--jobs", jobs, "--json")[2])
            for jobs in (1, 2)
        ]
        alone, paired = (report["cases"] / report["seconds"] for report in reports)
        rows.append((op, round(alone), round(paired), f"{paired / alone:.2f}"))
    table(["cases a second, checkers on", "one job", "two jobs", "ratio"], rows)


def growth(folder: Path) -> None:
    def app(workload: str, times: int) -> list[object]:
        entry = f"unsigned {workload}(int); static void task(void *unused) {{ {workload}({times}); }}"
        send = "pi_cluster_send_task_to_cl(0, pi_cluster_task(&t, task, 0))"
        start = f"int main(void) {{ struct pi_cluster_task t; {send}; }}"
        (main := folder / f"main_{workload}_{times}.c").write_text(f'#include "pmsis.h"\n{entry}\n{start}')
        words = ["run", main, *SOURCES, "-I", KERNELS, "--l1", "128K", "--max-instructions", 10**10]
        command(folder, "build", *words[1:-4], "-o", "app.elf")  # so that compiling is left out
        return words

    def files(count: int) -> list[object]:
        (sources := folder / f"files_{count}").mkdir()
        for n in range(count):
            (sources / f"f{n}.c").write_text(f"int f{n + 1}(void); int f{n}(void) {{ return f{n + 1}(); }}")
        (sources / "main.c").write_text(
            f"int f0(void); int f{count}(void) {{ return 0; }} int main(void) {{ return f0(); }}"
        )
        return ["run", sources / "*.c"]

    scales: dict[str, tuple[Callable[[int], list[object]], int]] = {
        "conv2d calls, checked": (lambda n: app("conv2d", n), 200),
        "forks, checked": (lambda n: app("forks", n), 10_000),
        "fuzzing cases": (lambda n: ["fuzz", "depthwise", "--cases", n], 10_000),
        "source files, cold": (files, 30),
    }
    rows = []
    for name, (words, count) in scales.items():
        (short, small, _), (long, large, _) = (command(folder, *words(n)) for n in (count, 10 * count))
        rows.append((f"{count:,} {name}", f"{short:.1f}", f"{long:.1f}", f"{long / short:.1f}", small, large))
    table(["growth", "seconds", "at ten times", "ratio", "MB", "at ten times"], rows)


PARTS = {part.__name__: part for part in (peers, eight_cores, commands, fuzzing, growth)}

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
