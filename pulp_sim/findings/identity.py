"""The one key that says whether two findings are the same fault."""

from typing import NamedTuple

from pulp_sim.findings.facts import Facts, Race
from pulp_sim.findings.kinds import Kind
from pulp_sim.model.case import Case
from pulp_sim.model.site import Line, Site

# A hang is stopped wherever its budget runs out, and soft 16-bit arithmetic is a fact of the whole build.
_WITHOUT_A_LINE = Kind.HANG, Kind.SOFT_HALF


class Identity(NamedTuple):
    """It leaves out what differs between repeats of a fault: the core, the element, the shape, the values."""

    kind: Kind
    detail: str
    buffer: str | None
    lines: tuple[Line, ...]  # two for a race, and none if no line is at fault
    scope: tuple[str, str] | None  # the kernel and its step


def identity_of(facts: Facts, site: Site, case: Case | None) -> Identity:
    sites = [site, facts.other] if isinstance(facts, Race) else [site]
    has_lines = not facts.is_outcome and facts.kind not in _WITHOUT_A_LINE
    lines = tuple(sorted({each.line for each in sites})) if has_lines else ()
    scope = (case.subject, case.step) if case and facts.kind is not Kind.SOFT_HALF else None
    return Identity(facts.kind, facts.detail, facts.buffer, lines, scope)
