"""Adds what a plain run has shown to the result of the user's build."""

from dataclasses import replace

from pulp_sim.findings.facts import BadAccess, Conflict, UnsetRead, WildAccess
from pulp_sim.findings.finding import Finding, fold
from pulp_sim.findings.kinds import Kind
from pulp_sim.findings.plain_runs import Obstacle
from pulp_sim.findings.result import Result
from pulp_sim.model.hardware import Use
from pulp_sim.source_checks.runner import PlainRun

_AFTER_THE_BINARYS = 1 << 20  # in the order of findings, and so before those that end its run


def merge(result: Result, plain: PlainRun, *, is_right: bool) -> list[Finding]:
    """Gives the faults that only the plain build has. `is_right` says whether its outputs are."""
    result.plain = plain.extent
    if any(each.kind is Kind.STACK_OVERFLOW for each in result.findings):  # which says enough
        gaps = tuple(each for each in plain.extent.gaps if each.obstacle is not Obstacle.OUT_OF_STACK)
        result.plain = plain.extent._replace(gaps=gaps)
    # Statics that the optimiser removes take room, and may leave too little for a block.
    if plain.result is None or (plain.result.out_of_memory and not result.out_of_memory):
        return []
    # A loop that only polls a flag does more than that without optimisation, so it would not order anything.
    faults = [f for f in plain.faults if not (result.polls_flags and isinstance(f.facts, Conflict))]
    if is_right and not faults and all(f.is_outcome or f.kind is Kind.APP_FAILED for f in result.findings):
        result.findings = [replace(each, is_right_when_plain=True) for each in result.findings]
    return [
        replace(fault, from_source=True, order=_AFTER_THE_BINARYS + number)
        for number, fault in enumerate(fold(faults))
        if not any(_is_the_same(fault, each) for each in result.findings if not each.is_outcome)
    ]


def _is_the_same(plain: Finding, users: Finding) -> bool:
    """The optimiser moves lines and loses names, so either is enough. A stray access may land anywhere."""
    if not set(plain.identity.lines).isdisjoint(users.identity.lines):
        is_stray = isinstance(users.facts, BadAccess | WildAccess) and Kind.OUT_OF_BOUNDS in (
            plain.kind,
            users.kind,
        )
        return is_stray or plain.kind == users.kind
    return plain.kind == users.kind and (
        (plain.buffer is not None and plain.buffer == users.buffer) or _is_nameless(users, plain)
    )


def _is_nameless(users: Finding, plain: Finding) -> bool:
    """It is of a stack slot in the same function."""
    at = users.facts.at if isinstance(users.facts, UnsetRead) else None
    is_a_slot = bool(at and at.object and at.object.use is Use.STACK and at.name == at.object.name)
    return is_a_slot and users.site.line.function == plain.site.line.function
