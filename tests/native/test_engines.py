"""The engine cannot be seen in a result: Unicorn, the interpreter and translated code against each other."""

import os
import subprocess
import sys

import hostile_guests
import numpy as np
import pytest
from conftest import need_program
from random_programs import INPUT_WORDS, SCRATCH_WORDS, RandomProgram, edge_values

from pulp_sim import Build, Cluster, In, InOut, Target
from pulp_sim.build import tools
from pulp_sim.isa.decoder import decode
from pulp_sim.isa.table import table_of
from pulp_sim.sim.machine.translation import hot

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
        (6, "timed", False, 0, 50),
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


@pytest.mark.parametrize(
    ("seed", "watchers"), [(7, "checked"), slow(8, "timed"), slow(9, "checked and timed")]
)
def test_code_that_is_compiled_in_haste(on_each_tier, monkeypatch, write, seed, watchers):
    monkeypatch.setattr(hot, "worth_care", lambda *_: [])
    program = RandomProgram(seed, 0, csrs=False)
    source = write("random.S", program.assembly(50))
    assert_alike(on_each_tier(source, call_random(program, seed, 50), target=ROOMY, **WATCHERS[watchers]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("isa", "watchers"),
    [("xgap9", "unobserved"), ("xgap9", "timed"), ("xpulpv2", "checked and timed"), ("zfinx", "checked")],
)
def test_random_programs_that_only_the_native_engine_runs(monkeypatch, write, isa, watchers):
    program, seen = RandomProgram(5, 0, csrs=True, isa=isa), []
    build = Build(write("random.S", program.assembly(200)), isa=isa)
    for tier in TIERS[1:]:
        monkeypatch.setenv("PULP_SIM_ENGINE", tier)
        seen.append(visible(call_random(program, 5, 200)(Cluster(build, target=ROOMY, **WATCHERS[watchers]))))
    assert seen[0] == seen[1]


@pytest.mark.parametrize(("seed", "length", "rounds"), [(3, 0, 300), slow(4, 500, 2000)])
def test_random_programs_agree_with_qemu(monkeypatch, write, seed, length, rounds):
    """Bare Unicorn is wrong on signalling NaNs in fmin and fmax, and on one flag of a fused multiply-add."""
    need_program("qemu-riscv32")
    program = RandomProgram(seed, length, csrs=True)
    build = Build(write("random.S", program.assembly(rounds)))
    code = write("random.o", build.objects(1)[0].code)
    tools.run([tools.zig(), "ld.lld", "-Ttext=0x1c000100", code, "-o", executable := code.with_suffix("")])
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


HOSTILE = """
#include "pmsis.h"
PI_L1 int table[64];
int peek(volatile int *p, int n, int step) { int sum = 0; while (n--) sum += *p, p += step; return sum; }
int poke(volatile int *p, int n, int step) { while (n--) *p = n, p += step; return 0; }
int jump(int (*to)(void)) { return to() + 1; }
int copy(char *to, int n) { memcpy(to, table, n); return 1; }
int spin(void) { for (volatile int i = 0;; i++) table[i % 64] += i; }
int dive(int n) { volatile int frame[32] = {n}; return n ? dive(n - 1) + frame[0] : 0; }
int unset(int n) { volatile int spare[4]; int sum = 0; while (n--) sum += spare[n % 4] > 0; return sum; }
"""
L1, L2 = 0x1000_0000, 0x1C00_0000
MISDEEDS = [
    *(("peek", at, 4000, step) for at in (0, 4094, L1, L2 + 2, 2**32 - 2) for step in (0, 1, -1, 1 << 14)),
    *(("poke", at, 4000, step) for at in (0, L1 - 2, L1, L2, L2 + 4094) for step in (1, 1 << 14)),
    *(("jump", to) for to in (0, L1, L2 + 4000, L2 + 4096, 2**32 - 1)),
    *(("copy", to, 200) for to in (0, L1 - 8, L2)),
    ("spin",),
    ("dive", 10**6),
    ("unset", 100),
]


@pytest.mark.parametrize(
    ("watchers", "in_haste"),
    [("unobserved", False), ("checked", False), slow("timed", False), slow("checked and timed", True)],
)
def test_a_hostile_guest_ends_in_the_same_findings(on_each_tier, monkeypatch, write, watchers, in_haste):
    if in_haste:
        monkeypatch.setattr(hot, "worth_care", lambda *_: [])
    calls = "\n".join(f"{name}," for name in dict.fromkeys(name for name, *_ in MISDEEDS))
    chooser = f"void *all[] = {{{calls}}};\nint run(int n, unsigned a, int b, int c)"
    chooser += " { return ((int (*)(unsigned, int, int))all[n])(a, b, c); }"
    numbers = {name: number for number, name in enumerate(dict.fromkeys(name for name, *_ in MISDEEDS))}

    def misbehave(cluster):
        return [
            cluster.call("run", numbers[name], *[*rest, 0, 0, 0][:3], raises=False)
            for name, *rest in MISDEEDS
        ]

    results = on_each_tier(
        write("hostile.c", HOSTILE + chooser), misbehave, max_instructions=300_001, **WATCHERS[watchers]
    )
    for number in range(len(MISDEEDS)):
        assert_alike({tier: each[number] for tier, each in results.items()})
    kinds = {finding.kind for result in results["unicorn"] for finding in result.findings}
    assert kinds >= {"out-of-bounds", "illegal-instruction", "hang"}


@pytest.mark.parametrize("watchers", ["checked", slow("unobserved"), slow("checked and timed")])
def test_random_requests_end_in_the_same_findings(on_each_tier, watchers):
    def misbehave(cluster):
        return hostile_guests.calls(cluster, range(100))

    results = on_each_tier(hostile_guests.GUEST, misbehave, max_instructions=300_000, **WATCHERS[watchers])
    for number, reference in enumerate(results["unicorn"]):
        if isinstance(reference, str):
            assert {each[number] for each in results.values()} == {reference}
        else:
            assert_alike({tier: each[number] for tier, each in results.items()})


@pytest.mark.slow
def test_no_request_makes_the_host_misbehave(tmp_path):
    need_program("gcc")
    library = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    variables = os.environ | {
        "LD_PRELOAD": library,
        "ASAN_OPTIONS": "detect_leaks=0",
        "PYTHONMALLOC": "malloc",
    }
    variables |= {"PULP_SIM_CACHE": str(tmp_path), "PULP_SIM_ENGINE": "interpreter"}

    def run(*arguments):
        command = [sys.executable, hostile_guests.__file__, *arguments]
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    done = run("600")
    assert done.returncode == 0, done.stderr
    assert {"bad-free", "dma-hazard", "deadlock", "race", "out-of-bounds"} <= set(done.stdout.split())
    assert "AddressSanitizer" in run("0", "overrun").stderr


@pytest.mark.parametrize(
    ("watchers", "count"), [("unobserved", 60), slow("unobserved", 600), slow("checked", 300)]
)
def test_random_bytes_end_in_the_same_findings(on_each_tier, write, watchers, count):
    """Each try jumps to another halfword. The registers point into L1, so that it gets past some accesses."""
    noise = np.random.default_rng(count).integers(0, 1 << 16, 4 * count)
    registers = "".join(f"addi x{n}, a1, {4 * n}\n" for n in range(3, 32) if n not in (5, 11))
    source = (
        f".globl run\nrun: la t0, 1f\nadd t0, t0, a0\n{registers}jr t0\n1: .2byte {','.join(map(str, noise))}"
    )

    def try_each(cluster):
        data = InOut(np.arange(1024, dtype=np.int32), name="data")
        return [cluster.call("run", 8 * n, data, raises=False) for n in range(count)]

    results = on_each_tier(write("noise.S", source), try_each, max_instructions=20_000, **WATCHERS[watchers])
    for number in range(count):
        assert_alike({tier: each[number] for tier, each in results.items()})
    assert len({result.instructions for result in results["unicorn"]}) > 5


@pytest.mark.slow
def test_the_engines_agree_on_which_16_bit_words_run(monkeypatch, write):
    """The table alone decides what is illegal, so it must not allow a word that Unicorn refuses."""
    words = np.array([word for word in range(1 << 16) if word & 3 != 3], "<u2")
    decoded = decode(words.tobytes(), "rv32imfc")
    plain = [
        n for n, row in enumerate(table_of("rv32imfc").rows) if row.operation in ("ALU", "ADD", "SUBTRACT")
    ]
    body = ",".join(map(str, words[np.isin(decoded["row"], plain)]))
    source = write("all.S", f".globl run\nrun: .2byte {body}\nli a7, 0\necall")
    for tier in "unicorn", "interpreter":
        monkeypatch.setenv("PULP_SIM_ENGINE", tier)
        assert Cluster(source, checks=False).call("run").instructions == body.count(",") + 3
