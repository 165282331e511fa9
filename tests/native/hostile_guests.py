"""Runs guests that ask for services at random. As a program, it does so under the host's sanitizers."""

import collections
import sys
from pathlib import Path

import numpy as np

from pulp_sim import Build, Error, In
from pulp_sim.build import host
from pulp_sim.sim.cluster import Cluster
from pulp_sim.sim.machine import memory
from pulp_sim.sim.observers import checkers
from pulp_sim.sim.runtimes.pmsis.services import Service

GUEST = Path(__file__).with_name("hostile_services.c")
STEPS, RECENT = 24, 0xFEED_0000
L1, L2 = 0x1000_0000, 0x1C00_0000
EXTREMES = [4094, 0xFFFF, 0x1FFFF, 1 << 20, 1 << 31, 2**32 - 4, 2**32 - 1, L1, L1 + (1 << 20), L2, L2 - 2]
ENDS_AT_ONCE = Service.RETURN, Service.EXIT, Service.ABORT
SERVICES = [number for number in vars(Service).values() for _ in range(1 if number in ENDS_AT_ONCE else 8)]
SERVICES += [Service.ALLOCATE, Service.FREE, Service.DMA_START, Service.DMA_WAIT, Service.MARK] * 24


def script(seed):
    """Most requests are nearly right, so that a run gets far enough to leave some state behind."""
    rng = np.random.default_rng(seed)

    def number():
        return rng.choice(EXTREMES) if rng.random() < 0.04 else rng.choice([0, 1, 2, 3, 4, 8, 16, 64, 200])

    def pointer():
        return RECENT + rng.choice([0, 1, 2, *range(8, 16)]) + 16 * rng.choice([0, 0, 0, 1, 8, 16])

    def text():
        return RECENT + rng.integers(4, 8)

    def anything():
        return rng.choice([number, pointer])()

    usual = {
        Service.FORK: [number, lambda: RECENT + 3],
        Service.ALLOCATE: [number, number],
        Service.FREE: [number, pointer, number],
        Service.DMA_START: [
            lambda: RECENT + 1,
            lambda: RECENT,
            number,
            number,
            number,
            lambda: rng.integers(16),
        ],
        Service.MARK: [pointer, number, text],
        Service.WRITE: [text, number],
        Service.PRINT: [text, lambda: RECENT + 1],
        Service.FORMAT: [text, lambda: RECENT + 1, pointer, number],
        Service.RESERVE_STACKS: [number, number, number],
        Service.QUEUE_TASK: [lambda: RECENT + 3, number, pointer, lambda: 512, number, number],
    }
    steps = []
    for service in rng.choice(SERVICES, STEPS):
        makers = [*usual.get(service, []), *[anything] * 7][:7]
        steps.append([service, *((anything if rng.random() < 0.05 else make)() for make in makers)])
    return np.array(steps, np.uint32)


def outcome(run):
    try:
        return run()
    except Error as error:
        return str(error)


def calls(cluster, seeds):
    return [
        outcome(lambda: cluster.call("misbehave", In(script(seed)), seed % 3 * 4, raises=False))  # noqa: B023
        for seed in seeds
    ]


def app(seed, **options):
    steps = ",".join(
        f"{{{service},{{{','.join(map(str, rest))}}}}}" for service, *rest in script(seed).tolist()
    )
    cluster = Cluster(Build(GUEST, define={"SCRIPTS": f"{{{steps}}}"}), **options)
    return outcome(lambda: cluster.run(raises=False))


def with_sanitizers(sources, flags, build=host.shared_library):
    """The address sanitizer's library has to be preloaded. Undefined behaviour ends the process."""
    checks = ["-g", "-fsanitize=address,undefined", "-fsanitize-trap=undefined", "-fno-sanitize=function"]
    return build(sources, [*(flag for flag in flags if flag != "-flto"), *checks])


if __name__ == "__main__":
    host.shared_library = with_sanitizers
    memory.zeroed_pages = checkers.zeroed_pages = bytearray  # the sanitizer guards only what malloc gives
    count, results = int(sys.argv[1]), []
    for options in {"checks": False}, {"checks": True}, {"timing": True}:
        options["max_instructions"] = 300_000
        results += calls(Cluster(GUEST, **options), range(count))
        results += [app(seed, **options) for seed in range(count // 50)]
    if len(sys.argv) > 2:  # proves that the sanitizers are watching
        host.load().object_add_static(host.ffi().from_buffer("Level *", bytearray(8)), 0, 0, 0)
    kinds = (f.kind for each in results if not isinstance(each, str) for f in each.findings)
    print(*collections.Counter(kinds))
