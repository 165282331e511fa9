"""Which findings of a run are grouped, and under which."""

import numpy as np

from pulp_sim.findings.causes import causes, distinct_causes
from pulp_sim.findings.facts import (
    Access,
    Exit,
    Leak,
    Location,
    Object,
    Overrun,
    Race,
    UnsetRead,
    UnwrittenOutput,
    WrongValue,
)
from pulp_sim.findings.finding import Finding
from pulp_sim.model.hardware import Use
from pulp_sim.model.site import Frame, Site


def at(line, function="f"):
    return Site(0, (Frame(function, "a.c", line),))


def located(name, use=Use.STATIC):
    return Location(0, Object(name, use, 0, 4), name)


def overrun(name, line, *, write=False, function="f"):
    return Finding(Overrun(Access(0, write), located(name)), at(line, function), order=line)


def unset(name, line, use=Use.STATIC):
    return Finding(UnsetRead(Access(0), located(name, use)), at(line), order=line)


def grouped(findings, group=causes):
    return [[(each.kind, each.buffer) for each in (head, *head.symptoms)] for head in group(findings)]


def test_the_lines_of_an_unrolled_loop_are_one_cause_and_other_functions_are_not():
    found = causes([overrun("x", 1), overrun("x", 2), overrun("x", 3, function="g")])
    assert [(each.line, len(each.symptoms)) for each in found] == [(1, 1), (3, 0)]


def test_all_that_follows_a_stray_write_is_its_symptom_except_a_leak():
    leak = Finding(Leak(Object("block", Use.HEAP, 0, 4), piles_up=False), at(9, "g"))
    found = grouped([Finding(Exit(1)), overrun("a", 1, write=True), overrun("b", 2, function="g"), leak])
    assert found == [
        [("out-of-bounds", "a"), ("out-of-bounds", "b"), ("app-failed", None)],
        [("leak", "block")],
    ]


def test_an_overrun_heads_the_race_that_came_before_it():
    race = Finding(Race(Access(0), located("x"), Access(0, True), at(5)), at(1), order=1)
    assert grouped([race, overrun("x", 2)]) == [[("out-of-bounds", "x"), ("race", "x")]]


def test_a_later_finding_can_join_two_groups():
    assert len(causes([overrun("a", 1), overrun("b", 2)])) == 2
    both = Finding(overrun("a", 2).facts, at(2), order=3)
    assert len(causes([overrun("a", 1), overrun("b", 2), both])) == 1


def test_adding_to_one_output_explains_neither_an_overrun_nor_another_output():
    run = [unset("dw", 1, Use.OUTPUT), overrun("x", 2), Finding(UnwrittenOutput("db", np.ones(1, bool)))]
    assert [each.buffer for each in causes([run[0], run[2]])] == ["dw", "db"]
    assert [each.buffer for each in causes(run[:2])] == ["dw", "x"]
    wrong = [Finding(WrongValue(name, None)) for name in ("dw", "db")]
    assert [{name for _, name in group} for group in grouped([run[0], run[2], *wrong])] == [{"dw"}, {"db"}]


def test_over_many_cases_a_stray_access_is_known_by_its_line():
    found = grouped([overrun("x", 1), overrun("w", 1), overrun("x", 2)], distinct_causes)
    assert list(map(len, found)) == [2, 1]
