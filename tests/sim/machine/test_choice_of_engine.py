"""Which engine runs, and what happens when hot code cannot be translated."""

import secrets

import pytest

from pulp_sim import Cluster, Error, check_kernel, fuzz_kernel
from pulp_sim.build import host
from pulp_sim.sim.machine.translation import hot, translator
from pulp_sim.support.errors import CompilerCrash

SUM = "unsigned f(int n) {{ unsigned s = {}; while (n--) s = s * 31 + (s >> 7); return s; }}"


@pytest.fixture(autouse=True)
def no_preference(monkeypatch):
    monkeypatch.delenv("PULP_SIM_ENGINE", raising=False)


@pytest.fixture
def new_loop(write):
    """A program that is in no cache."""
    return write("f.c", SUM.format(secrets.randbits(31)))


def test_auto_leaves_a_short_run_on_unicorn_and_moves_a_long_one(new_loop):
    cluster = Cluster(new_loop)
    assert cluster.call("f", 1000).engines == {"unicorn"}
    moved, stayed = cluster.call("f", 10**6), Cluster(new_loop, engine="unicorn").call("f", 10**6)
    assert (moved.engines, stayed.engines) == ({"unicorn", "native"}, {"unicorn"})
    assert (moved.value, moved.instructions) == (stayed.value, stayed.instructions)


def test_check_runs_on_unicorn_and_fuzz_on_the_native_engine(cli):
    assert check_kernel("relu", n=3).engines == {"unicorn"}
    assert fuzz_kernel("relu", cases=3).engines == {"native"}
    assert check_kernel("relu", n=3, engine="native").engines == {"native"}
    report = cli.json("fuzz", "relu", "--cases", 3, "--engine", "unicorn")
    assert (report["engine"], report["isa"]) == ("unicorn", "rv32imfc")
    with pytest.raises(Error, match="unknown engine 'nativ'"):
        Cluster([], engine="nativ")


def test_hot_code_is_translated_once_and_then_comes_from_the_cache(new_loop, monkeypatch):
    Cluster(new_loop, engine="native").call("f", 1)
    build, built = host.generated_library, []
    monkeypatch.setattr(
        host, "generated_library", lambda files, **how: built.append(files) or build(files, **how)
    )
    values = {Cluster(new_loop, engine="native").call("f", 3 * 10**6).value for _ in range(2)}
    assert len(built) == 1
    assert values == {Cluster(new_loop, engine="unicorn").call("f", 3 * 10**6).value}


def test_hasty_code_that_stays_hot_is_compiled_again_with_care(new_loop, monkeypatch):
    Cluster(new_loop, engine="native").call("f", 1)
    build, in_haste = host.generated_library, []
    monkeypatch.setattr(
        host,
        "generated_library",
        lambda files, **how: in_haste.append(how["in_haste"]) or build(files, **how),
    )
    cluster = Cluster(new_loop, engine="native")
    with monkeypatch.context() as patch:
        patch.setattr(hot, "worth_care", lambda *_: [])
        first = cluster.call("f", 10**6)
    assert in_haste == [True]
    for _ in range(2):
        cluster.call("f", 3 * 10**7)
        assert in_haste == [True, False]
    again = cluster.call("f", 10**6)
    assert (again.value, again.instructions) == (first.value, first.instructions)


@pytest.mark.parametrize(
    ("where", "name", "failure"),
    [
        (host, "generated_library", CompilerCrash("clang crashed:")),
        (translator.cache, "locked", OSError(28, "No space left on device")),
    ],
)
def test_a_run_goes_on_when_translation_fails(new_loop, monkeypatch, where, name, failure):
    def fail(*_, **__):
        raise failure

    cluster = Cluster(new_loop, engine="native")
    cluster.call("f", 1)
    monkeypatch.setattr(where, name, fail)
    result = cluster.call("f", 10**6)
    assert result.notes == [f"hot code could not be translated, so it was interpreted: {failure}"]
    assert result.value == Cluster(new_loop, engine="unicorn").call("f", 10**6).value


@pytest.mark.slow
def test_the_pytest_option(pytester):
    pytester.makefile(".c", f="int f(void) { return 1; }")
    pytester.makepyfile("def test_it(cluster):\n    assert cluster('f.c').call('f').engines == {'native'}")
    pytester.runpytest_subprocess("--pulp-engine=native").assert_outcomes(passed=1)
