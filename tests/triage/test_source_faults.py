"""Programs that look like miscompiles. Each one's first line gives its verdict and words of the reason."""

import re

import pytest
from conftest import DATA

from pulp_sim import Build, Target
from pulp_sim.triage.faults import evaluation_order, placement, pointer_offsets, prototypes, sanitizers
from pulp_sim.triage.faults.syntax import Sources
from pulp_sim.triage.inquiry import triage
from pulp_sim.triage.trials import App

FOLDER = DATA / "triage"
# One of each kind runs every time.
QUICK = {
    "char_as_weight.c",
    "const_reads_a_global.c",
    "null_memcpy.c",
    "order_of_l1_buffers.c",
    "order_of_operands.c",
    "pointer_far_ahead.c",
    "prototype_narrow",
    "vector_as_another.c",
}
PROGRAMS = [
    pytest.param(path, id=path.name, marks=() if path.name in QUICK else pytest.mark.slow)
    for path in sorted((FOLDER / "expected").iterdir())
]


@pytest.mark.parametrize("path", PROGRAMS)
def test_the_fault_is_named_with_its_line(gcc, path):
    files = sorted(path.glob("*.c")) or [path]
    lines = [(str(f), n, line) for f in files for n, line in enumerate(f.read_text().splitlines(), 1)]
    header = re.search(r"expect: ([\w-]+), (.*?)(?:; cc: (\w+))? \*/", "\n".join(line for *_, line in lines))
    verdict, words, cc = header.groups(default="clang")
    report = triage(App(Build(files, cc=cc), Target(), 1_000_000, None), lambda stage: None)
    assert report.verdict == verdict, report.reason
    assert words in report.reason
    for file, number, _ in (each for each in lines if "/* here */" in each[2]):
        assert (report.where.file, report.where.line) == (file, number)


@pytest.mark.parametrize(
    "check",
    [
        evaluation_order.dependence,
        placement.dependence,
        pointer_offsets.overflows,
        prototypes.wrong_calls,
        pytest.param(
            lambda sources: sanitizers.by_type_sanitizer(sources, strict_vectors=True), id="vectors"
        ),
    ],
)
@pytest.mark.slow
def test_rewriting_keeps_a_sound_program_right(check):
    app = App(Build(FOLDER / "many_constructs.c"), Target(), None, None)
    assert app.trial(app.plain_clang).ok
    assert check(Sources(app)) == ()


@pytest.mark.parametrize(
    ("declaration", "call", "definition"),
    [
        ("int f(int);", "f(1)", "void f(void) {}"),
        ("int f(void);", "f()", "int f(void *unused) { return 0; }"),
        ("void f(unsigned);", "f(1)", "int f(int x) { return x; }"),
        ("int f(double); volatile int never;", "never && f(1)", "int f(float x) { return x; }"),
    ],
)
def test_a_wrong_prototype_that_does_no_harm_is_no_fault(write, declaration, call, definition):
    files = [write("a.c", f"{declaration} int main(void) {{ {call}; }}"), write("b.c", definition)]
    assert prototypes.wrong_calls(Sources(App(Build(files), Target(), None, None))) == ()
