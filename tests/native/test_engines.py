"""The engine cannot be seen in a result: Unicorn, the interpreter and translated code against each other."""

import struct
import subprocess

import numpy as np
import pytest
from conftest import need_program
from random_programs import INPUT_WORDS, SCRATCH_WORDS, RandomProgram, edge_values

from pulp_sim import Build, Cluster, In, InOut, Target
from pulp_sim.elf.program import Program

TIERS = "unicorn", "interpreter", "translator"
WATCHERS = {
    "unobserved": {"checks": False},
    "checked": {"checks": True},
    "timed": {"checks": False, "timing": True},
    "checked and timed": {"checks": True, "timing": True},
}
ROOMY = Target(l2=32 << 20)


@pytest.fixture
def on_each_tier(monkeypatch):
    """Gives what `use` returns for a cluster on each tier."""

    def run(build, use, **options):
        results = {}
        for tier in TIERS:
            monkeypatch.setenv("PULP_SIM_ENGINE", tier)
            with Cluster(build, **options) as cluster:
                results[tier] = use(cluster)
        return results

    return run


def visible(result):
    assert not result.notes
    cycles = result.cycles and (
        result.cycles.total,
        result.cycles.shares,
        result.cycles.profile(by_line=True),
    )
    return {
        "outputs": {name: array.tobytes() for name, array in result.outputs.items()},
        "findings": [(str(each), each.count) for each in (*result.findings, *result.warnings)],
        "counts": (result.instructions, result.instructions_by_core, result.stack_peaks, cycles),
        "rest": (result.value, result.stdout, result.finished),
    }


def assert_alike(results):
    reference = results["unicorn"]
    assert reference.engines == {"unicorn"}
    for tier in TIERS[1:]:
        assert results[tier].engines == {"native"}
        for name, array in reference.outputs.items():
            np.testing.assert_array_equal(results[tier][name], array, f"{name} in the {tier}")
        assert visible(results[tier]) == visible(reference), tier


def call_random(program, seed, rounds):
    def call(cluster):
        inputs = In(edge_values(seed, rounds * INPUT_WORDS), memory="l2")
        scratch = InOut(edge_values(seed + 1, SCRATCH_WORDS), name="scratch")
        record = InOut(np.zeros(rounds * program.record_words, np.uint32), name="record", memory="l2")
        return cluster.call("run", inputs, scratch, record, rounds)

    return call


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("seed", "watchers", "csrs", "length", "rounds"),
    [
        (0, "unobserved", False, 0, 200),
        (1, "unobserved", True, 0, 200),
        (2, "checked and timed", False, 0, 50),
        *(slow(10 + n, name, n % 2 == 1, 300, 1200) for n, name in enumerate(["unobserved"] * 2)),
        *(slow(20 + n, name, n == 0, 300, 1200) for n, name in enumerate(["checked", "timed"])),
        *(slow(30 + n, "unobserved", n == 0, 300, 1200) for n in range(2)),
    ],
)
def test_random_programs(on_each_tier, write, seed, watchers, csrs, length, rounds):
    """The slow cases come to more than ten million instructions."""
    program = RandomProgram(seed, length, csrs=csrs)
    source = write("random.S", program.assembly(rounds))
    results = on_each_tier(source, call_random(program, seed, rounds), target=ROOMY, **WATCHERS[watchers])
    assert results["unicorn"].instructions > (1_700_000 if length else 10_000)
    assert_alike(results)


@pytest.mark.parametrize(("seed", "length", "rounds"), [(3, 0, 300), slow(4, 500, 2000)])
def test_random_programs_agree_with_qemu(monkeypatch, write, seed, length, rounds):
    """Bare Unicorn is wrong on signalling NaNs in fmin and fmax, and on one flag of a fused multiply-add."""
    need_program("qemu-riscv32")
    program = RandomProgram(seed, length, csrs=True)
    build = Build(write("random.S", program.assembly(rounds)))
    elf = bytearray(build.link(1, ["run"]))
    struct.pack_into("<I", elf, 24, Program(bytes(elf)).image.addresses["_start"])
    (executable := write("random", bytes(elf))).chmod(0o755)
    given = np.concatenate([edge_values(seed + 1, SCRATCH_WORDS), edge_values(seed, rounds * INPUT_WORDS)])
    with (
        write("given", given.tobytes()).open() as stdin,
        (printed := write("printed", "")).open("w") as stdout,
    ):
        subprocess.run(["qemu-riscv32", executable], stdin=stdin, stdout=stdout, check=True)
    for tier in "unicorn", "interpreter":
        monkeypatch.setenv("PULP_SIM_ENGINE", tier)
        result = call_random(program, seed, rounds)(Cluster(build, target=ROOMY, checks=False))
        np.testing.assert_array_equal(
            np.concatenate([result["record"], result["scratch"]]), np.fromfile(printed, "u4")
        )
