"""Which fault of today an earlier one is, after the source has changed."""

import pytest

from pulp_sim.findings.anchors import Sources, predecessors
from pulp_sim.findings.identity import Identity
from pulp_sim.model.site import Line

OTHER = "int g(int n)\n{\n    int twice = n + n;\n    return twice;\n}\n"
F = "void f(int i)\n{\n    a[i] = 1; /* FAULT */\n    b[i] = 1;\n    done();\n}\n"


@pytest.fixture
def faults(write):
    def faults(source, buffer="a", function="f"):
        """One for each marked line."""
        content = source.encode("latin-1")
        path = write(f"{abs(hash(source))}.c", content)
        lines = [
            Line(str(path), n, function) for n, text in enumerate(source.split("\n"), 1) if "FAULT" in text
        ]
        return tuple(
            Sources().fault_of(Identity("out-of-bounds", "write", buffer, (each,), None)) for each in lines
        )

    return faults


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("/* caf\xe9\n\n */\n" + F + OTHER, {}),
        (OTHER + F, {}),
        (F.replace("\n{", " {").replace("\n", "\r\n") + OTHER, {}),
        (F.replace("a[i] = 1;", "a[i] =\n        1;") + OTHER, {}),
        (F.replace("[i]", "[k]").replace("int i", "int k") + OTHER, {}),
        (F.replace("a[", "sums[") + OTHER, {"buffer": "sums"}),
        (F.replace("void f", "void fill") + OTHER, {"function": "fill"}),
        (F.replace("a[i] = 1", "a[i + 0] = (float)1") + OTHER, {}),
    ],
)
def test_the_same_fault(faults, source, names):
    before, now = faults(F + OTHER), faults(source, **names)
    assert predecessors(before, now, False) == {now[0]: before[0]}


def test_a_fault_on_the_next_line_is_another_unless_the_compiler_is(faults):
    before, now = (
        faults(F),
        faults(F.replace(" /* FAULT */", "").replace("b[i] = 1;", "b[i] = 1; // FAULT \xe9")),
    )
    assert not predecessors(before, now, False)
    assert predecessors(before, now, True)


@pytest.mark.parametrize("lines_may_differ", [False, True])
def test_one_fault_does_not_stand_for_two(faults, lines_may_differ):
    before, now = faults(F), faults(F.replace("    done();", "    a[i] = 1; /* FAULT */"))
    assert predecessors(before, now, lines_may_differ) == {now[0]: before[0]}


def test_a_copy_in_a_new_function_and_another_buffer_are_other_faults(faults):
    copied = F.replace("FAULT", "") + F.replace("void f", "void padded")
    assert not predecessors(faults(F), faults(copied, function="padded"), False)
    assert not predecessors(faults(F), faults(F, buffer="b"), False)
