"""Prints some rates as JSON. It uses only the public API, so that any release can run it."""

import json
import math
import sys
from pathlib import Path

from pulp_sim import Build, Cluster, Kernel, Target, fuzz_kernel

OPERATORS = "conv2d", "depthwise", "matmul"
MODES = {"unchecked": {"checks": False}, "checked": {}, "timed": {"checks": False, "timing": True}}


def cluster(mode: str) -> Cluster:
    sources = [
        Path(__file__).with_name("kernels.c"),
        *(s for op in OPERATORS for s in Kernel(op).build.sources),
    ]
    build = Build(sources, include=Path(sources[1]).parent.parent)
    options = {"target": Target(l1=128 << 10), "max_instructions": math.inf, "engine": "native"}
    return Cluster(build, **options, **MODES[mode])


def cases_a_second(kernel: Kernel, cases: int) -> float:
    (summary := fuzz_kernel(kernel, cases=cases)).assert_ok()
    return float(summary.cases / summary.seconds)


def rates(edit: int) -> dict[str, float]:
    found = {f"fuzz {op}, cases a second": cases_a_second(Kernel(op), 6000) for op in OPERATORS}
    # These no-ops stand for an edit: nothing that was translated before fits the new code.
    edited = Build(
        Kernel("depthwise").build.sources, include=Path(Kernel("depthwise").build.sources[0]).parent.parent
    )
    edited = Build(edited.sources, cflags=[*edited.flags, f"-fpatchable-function-entry={edit}"])
    found["fuzz after an edit, cases a second"] = cases_a_second(Kernel("depthwise", edited), 1500)
    for mode in MODES:
        with cluster(mode) as running:
            for name in "forks", "transfers":
                seconds = min(running.call(name, 20_000).seconds for _ in range(3))
                found[f"thousand {name} a second, {mode}"] = 20 / seconds
            for name in (*OPERATORS, "im2col") if mode == "timed" else ():
                times = 20_000_000 // running.call(name, 1).instructions
                results = [running.call(name, times) for _ in range(3)]
                found[f"timed MIPS, {name}"] = max(each.instructions / each.seconds for each in results) / 1e6
    return found


if __name__ == "__main__":
    json.dump(rates(int(sys.argv[1])), sys.stdout)
