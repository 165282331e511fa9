"""Each kind of fault that the plain build is for, and the idioms that it must let pass."""

import functools
import re

import pytest
from conftest import DATA

from pulp_sim import Build, Call, Target
from pulp_sim.model.engine import choose_engine
from pulp_sim.source_checks.runner import PlainRunner

FAULTS, IDIOMS = DATA / "plain" / "faults.c", DATA / "plain" / "idioms.c"


def cases_in(path):
    return re.findall(r"^CASE\((\w+)\)", path.read_text(), re.MULTILINE)


def expected_of(case):
    """The message and the line. A comment may name the line of a helper first."""
    lines = FAULTS.read_text().splitlines()
    start = next(n for n, line in enumerate(lines) if line.startswith(f"CASE({case})"))
    number = next(n for n in range(start, len(lines)) if "// " in lines[n])
    helper, _, message = lines[number].partition("// ")[2].rpartition(": ")
    if helper:
        number = next(n for n, line in enumerate(lines) if line.endswith(f"// {helper}"))
    return message, number + 1


@pytest.fixture(
    scope="module",
    params=[
        ("rv32imfc", "native"),
        ("xgap9", "native"),
        pytest.param(("rv32imfc", "unicorn"), marks=pytest.mark.slow),
        pytest.param(("xpulpv2", "native"), marks=pytest.mark.slow),
    ],
    ids="-".join,
)
def run(request, tmp_path_factory):
    isa, engine = request.param

    @functools.cache
    def runner_of(path):
        source = tmp_path_factory.mktemp("plain") / "run.c"
        table = f"(void (*[])(void)){{{', '.join(cases_in(path))}}}"
        source.write_text(f'#include "{path}"\nvoid run(int n) {{ {table}[n](); }}\n')
        return PlainRunner(Build(source, isa=isa), Target(), choose_engine(engine))

    return lambda path, case: runner_of(path).calls([Call("run", cases_in(path).index(case))], {})


@pytest.mark.parametrize("case", cases_in(FAULTS))
def test_a_fault_is_named_at_its_line(run, case):
    plain = run(FAULTS, case)
    assert not plain.extent.gaps
    assert [(each.message, each.line) for each in plain.faults[:1]] == [expected_of(case)]


@pytest.mark.parametrize("case", cases_in(IDIOMS))
def test_an_idiom_passes(run, case):
    plain = run(IDIOMS, case)
    assert not plain.extent.gaps
    assert [str(each) for each in plain.faults] == []
    assert plain.result.finished
