"""Hard conditions and damaged input. Each ends in a right result or a clear message."""

import contextlib
import io
import json
import os
import random
import resource
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import DATA, seeded
from elftools.elf.elffile import ELFFile
from hypothesis import given
from hypothesis import strategies as st

from pulp_sim import Build, Cluster, DoesNotFit, Error, Golden, Target
from pulp_sim.cases.saved import load_case
from pulp_sim.elf.program import Program
from pulp_sim.ops.registry import all_ops, assignments
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.sim.run.driver import Driver

CHECK = ["check", "relu", "n=9"]


@pytest.mark.slow
def test_2000_clusters_leave_no_mapping_behind(write):
    build = Build(write("f.c", "int f(int x) { return x + 1; }"))

    def mappings():
        return len(Path("/proc/self/maps").read_text().splitlines())

    for number in range(2000):
        with Cluster(build) as cluster:
            assert cluster.call("f", number).value == number + 1
        if number == 100:
            early = mappings()
    assert mappings() < early + 200


def limited(which, amount):
    def apply():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(which, (amount, amount))

    return {"preexec_fn": apply}


@pytest.mark.slow
def test_two_gigabytes_of_address_space_are_enough(cli, tmp_path):
    cli(
        "check",
        "conv2d",
        env={"PULP_SIM_CACHE": str(tmp_path / "cold")},
        **limited(resource.RLIMIT_AS, 2 << 30),
    )


@pytest.mark.slow
def test_a_home_that_cannot_be_written(cli, tmp_path):
    cli(
        *CHECK,
        env={"HOME": "/proc/nobody", "XDG_CACHE_HOME": "", "PULP_SIM_CACHE": "", "TMPDIR": str(tmp_path)},
    )
    assert any(tmp_path.glob("pulp-sim-*/entries/*"))


@pytest.mark.slow
def test_a_full_disk_gets_a_message_and_spoils_nothing(cli, tmp_path):
    cold, full = {"PULP_SIM_CACHE": str(tmp_path / "cache")}, limited(resource.RLIMIT_FSIZE, 2000)
    assert "error" in cli.error(*CHECK, env=cold, **full)
    cli(*CHECK, env=cold)
    cli("golden", "relu", "n=2", "-o", "g.npz")
    before = (tmp_path / "g.npz").read_bytes()
    assert "cannot write g.npz" in cli.error("golden", "conv2d", "-o", "g.npz", **full)
    assert (tmp_path / "g.npz").read_bytes() == before
    assert not list(tmp_path.glob(".*partial"))


@pytest.mark.slow
def test_eight_processes_on_a_cold_cache_a_kill_and_damage(cli, tmp_path):
    cache = {"PULP_SIM_CACHE": str(tmp_path / "cache")}
    with cli.start(*CHECK, env=cache) as doomed:
        while len(list(tmp_path.glob("cache/entries/*"))) < 3:
            time.sleep(0.005)
        doomed.kill()
    processes = [cli.start(*CHECK, "--json", env=cache) for _ in range(8)]
    assert [json.loads(process.communicate()[0])["verdict"] for process in processes] == ["pass"] * 8
    for number, entry in enumerate(tmp_path.glob("cache/entries/*")):
        content = entry.read_bytes()
        entry.write_bytes([b"", content[: len(content) // 2], b"\0" * 9 + content[9:]][number % 3])
    cli(*CHECK, env=cache)


def test_a_guest_that_prints_for_ever(write):
    result = Cluster(
        write("a.c", '#include "pmsis.h"\nint main(void) { for (;;) printf("%9999d", 1); }')
    ).run(raises=False)
    assert "16 MiB" in result.findings[0].message
    assert len(result.stdout) <= 16 << 20


def test_a_closed_pipe_is_no_crash(cli, write):
    with cli.start(
        "run", write("a.c", '#include "pmsis.h"\nint main(void) { for (;;) puts("y"); }')
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert "Traceback" not in process.stderr.read()
        assert process.wait() == 2


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    source = tmp_path_factory.mktemp("elf") / "a.S"
    source.write_text(".globl main\nmain: .fill 256, 1, 0x5a\n.data\n.globl x\nx: .word 1\n")
    return Build(source).link(8, ["__pulp_sim_main", "x"])


@pytest.mark.parametrize("observing", [Observing(checks=False), Observing(), Observing(timing=True)])
@pytest.mark.slow
def test_a_guest_that_runs_random_bytes_or_asks_for_random_services(elf, observing):
    dice = random.Random(0)

    def load(register, value):
        upper = (value + 0x800) & 0xFFFF_F000
        return [upper | register << 7 | 0x37, (value & 0xFFF) << 20 | register << 15 | register << 7 | 0x13]

    def service():
        values = [
            0,
            1,
            2,
            4,
            8,
            100,
            0x1000_1000,
            0x1C00_0100,
            0x1C00_2000,
            0x1C01_0000,
            0xFFFF_FFFF,
            dice.getrandbits(32),
        ]
        words = [word for register in range(10, 17) for word in load(register, dice.choice(values))]
        return b"".join(
            w.to_bytes(4, "little") for w in [*words, dice.randrange(26) << 20 | 17 << 7 | 0x13, 0x73]
        )

    kinds = []
    for number in range(150):
        code = dice.randbytes(256) if number % 2 else b"".join(service() for _ in range(4))
        driver = Driver(Target(), observing)
        with contextlib.suppress(DoesNotFit):  # a task may ask for any stacks
            result = driver.run_app(Program(elf.replace(b"\x5a" * 256, code)), 20_000, None)
            assert result.findings or result.value == 0
            kinds.append(result.findings[-1].kind if result.findings else None)
        driver.close()
    assert len(kinds) > 140
    assert set(kinds) >= {"illegal-instruction", "out-of-bounds", "app-failed", "deadlock"}


def mutated(content):
    edits = st.lists(
        st.tuples(st.integers(0, len(content) - 1), st.binary(min_size=1, max_size=4)), min_size=1, max_size=4
    )

    def apply(changes):
        result = bytearray(content)
        for position, replacement in changes:
            result[position : position + len(replacement)] = replacement
        return bytes(result)

    return edits.map(apply) | st.integers(0, len(content)).map(lambda length: content[:length])


def outcome(function, *arguments):
    """What the function returns, or the Error that it raises."""
    try:
        return function(*arguments)
    except Error as error:
        return error


@seeded
@given(data=st.data())
@pytest.mark.slow
def test_the_elf_loader_refuses_or_runs(data):
    """Damage to the debug information alone must not change the result."""
    original = (DATA / "formats" / "app-1.elf").read_bytes()
    sections = [s for s in ELFFile(io.BytesIO(original)).iter_sections() if s.name.startswith(".debug_")]
    start, end = sections[0]["sh_offset"], sections[0]["sh_offset"] + sections[0]["sh_size"]
    harmless = data.draw(st.booleans())
    damaged = data.draw(mutated(original[start:end] if harmless else original))
    if harmless:
        damaged = original[:start] + damaged.ljust(end - start)[: end - start] + original[end:]
    with contextlib.closing(Driver(Target(), Observing())) as driver:
        result = outcome(lambda: driver.run_app(Program(damaged, "app.elf"), 200_000, None))
    if harmless:
        assert (result.ok, result.stdout) == (True, (DATA / "formats" / "app-1.txt").read_bytes())
    elif isinstance(result, Error):
        assert any(word in str(result) for word in ("app.elf", "main()", "bytes of L"))
    else:
        assert result.findings or result.value == 0


@seeded
@given(content=mutated((DATA / "formats" / "golden-1.npz").read_bytes()))
def test_the_golden_reader_refuses_or_reads_what_was_stored(tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "mutated.npz").write_bytes(content)
    loaded, original = outcome(Golden.load, path), Golden.load(DATA / "formats" / "golden-1.npz")
    if isinstance(loaded, Error):
        assert str(path) in str(loaded)
        assert content != (DATA / "formats" / "golden-1.npz").read_bytes()
    else:
        assert loaded.provenance() == original.provenance()
        np.testing.assert_equal([loaded.inputs, loaded.outputs], [original.inputs, original.outputs])


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@seeded
@given(data=st.data())
def test_the_case_reader_refuses_or_gives_a_valid_case(tmp_path_factory, data):
    document = place = json.loads((DATA / "formats" / "case-1.json").read_text())
    document["build"]["sources"] = []
    while (
        isinstance(place[key := data.draw(st.sampled_from(sorted(place)))], dict)
        and place[key]
        and data.draw(st.booleans())
    ):
        place = place[key]
    place[key] = data.draw(JUNK)
    (path := tmp_path_factory.getbasetemp() / "mutated.json").write_text(json.dumps(document))
    loaded = outcome(load_case, path)
    if isinstance(loaded, Error):
        assert str(path) in str(loaded)
        assert key not in ("found", "compiler")  # these are only for the reader
    else:
        (runner, case), stored = loaded, document["case"]
        assert (case.op, case.step, case.data, case.seed) == tuple(
            map(stored.get, ("op", "step", "data", "seed"))
        )
        assert (case.params, runner.target.cores) == (
            runner.kernel.op.parse(stored["params"]),
            stored["cores"],
        )


@seeded
@given(op=st.sampled_from(list(all_ops().values())), data=st.data())
def test_the_parameter_parser_refuses_or_round_trips(op, data):
    values = st.text("0123456789,-.= chw", max_size=8) | st.text(max_size=4) | st.integers(0, 9).map(str)
    words = data.draw(
        st.lists(st.tuples(st.sampled_from([p.name for p in op.params]), values).map("=".join), max_size=3)
    )
    params = outcome(lambda: op.parse(assignments(words)))
    if isinstance(params, Error):
        assert words  # the defaults are valid
        assert (
            any(word.partition("=")[0] in str(params) for word in words)
            or "limit" in str(params)
            or "kernel" in str(params)
        )
    else:
        assert op.parse(assignments(str(params).split())) == params == op.parse(params.to_json())
        for name, _, text in (word.partition("=") for word in words):
            assert not text.isdigit() or not text.isascii() or np.all(np.equal(params[name], int(text)))


def test_a_newer_format_is_named(cli, write):
    assert "format 99" in cli.error("replay", write("c.json", '{"format": 99, "kind": "case"}'))


@pytest.mark.slow
def test_a_case_saved_by_another_editor_replays(cli, write):
    document = json.loads((DATA / "formats" / "case-1.json").read_text())
    document["build"]["sources"] = []
    for encoding in ("utf-8-sig", "utf-16"):
        cli("replay", write("c.json", json.dumps(document, indent=1).replace("\n", "\r\n").encode(encoding)))


def test_a_huge_source_is_refused_at_once(cli, write):
    os.truncate(source := write("big.c", ""), 65 << 20)
    assert "64 MiB" in cli.error("run", source)
