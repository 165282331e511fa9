"""What makes two findings one fault, and that every type of facts has words."""

import inspect
from dataclasses import replace

import pytest

from pulp_sim.findings import facts
from pulp_sim.findings.facts import Abort, Access, BrokenRule, Hang, Location, Overrun, PrintedFailure, Race
from pulp_sim.findings.finding import Finding, fold
from pulp_sim.findings.kinds import Kind, Rule
from pulp_sim.model.case import Case, Params
from pulp_sim.model.site import Frame, Site
from pulp_sim.report.messages import words
from pulp_sim.report.sarif import MEANINGS


def at(line, core=0):
    return Site(core, (Frame("f", "a.c", line),))


def overrun(name="x", line=1, *, write=False, address=0, core=0):
    return Finding(Overrun(Access(address, write), Location(address, name=name)), at(line, core))


def on(finding, n, step="forward"):
    return replace(finding, case=Case("relu", Params({"n": n}), step))


def test_the_core_the_element_and_the_shape_do_not_count():
    repeats = [on(overrun(), 1), on(overrun(address=8, core=3), 5)]
    assert [each.count for each in fold(repeats)] == [2]


@pytest.mark.parametrize(
    "other",
    [on(overrun("w"), 1), on(overrun(line=2), 1), on(overrun(write=True), 1), on(overrun(), 1, "input_grad")],
)
def test_the_buffer_the_line_the_direction_and_the_step_do(other):
    assert other.identity != on(overrun(), 1).identity


def test_a_race_is_the_same_from_either_side():
    def race(first, second):
        return Finding(Race(Access(0), Location(0), Access(0, True), at(second, 1)), at(first)).identity

    assert race(1, 2) == race(2, 1) != race(1, 3)


def test_a_hang_is_one_fault_wherever_it_was_stopped():
    assert Finding(Hang(5), at(1)).identity == Finding(Hang(9), at(7)).identity


def test_assertions_on_one_line_differ():
    assert Finding(Abort("a > 0"), at(1)).identity != Finding(Abort("b > 0"), at(1)).identity


def test_a_printed_line_counts_with_its_whole_numbers_only():
    def printed(line):
        return Finding(PrintedFailure(line)).identity

    assert printed("Error at index 3: 0.5 [0x3f00]") == printed("Error at index 3: -1.2e-3 [0xba9d]")
    assert printed("Error at index 3: 0.5") != printed("Error at index 4: 0.5")


def test_all_facts_rules_and_kinds_have_words():
    types = [each for _, each in inspect.getmembers(facts, inspect.isclass) if issubclass(each, facts.Facts)]
    concrete = [each for each in types if hasattr(each, "_kind")]
    assert all(words.dispatch(each) is not words.dispatch(object) for each in concrete)
    assert {each._kind for each in concrete} | {rule.kind for rule in Rule} == set(Kind) == set(MEANINGS)
    assert len({Finding(BrokenRule(rule)).message for rule in Rule}) == len(Rule)
