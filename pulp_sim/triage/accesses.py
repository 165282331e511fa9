"""Picks out the findings that show an access which no compiler may add to a program."""

from pulp_sim.model.finding import Finding, Kind
from pulp_sim.model.result import Result

_WORD = 4
_OUTSIDE_AN_OBJECT = (Kind.OUT_OF_BOUNDS, Kind.USE_AFTER_FREE)
_SHARED = (Kind.RACE, Kind.DMA_HAZARD, Kind.INPUT_MODIFIED)


def forbidden_accesses(result: Result) -> list[Finding]:
    return [finding for finding in result.findings if _is_forbidden(finding)]


def _is_forbidden(finding: Finding) -> bool:
    """A compiler may add a load that cannot fault, even one that races. It may never add a store."""
    if finding.address is None or finding.kind not in (*_OUTSIDE_AN_OBJECT, *_SHARED):
        return False
    # A load may be widened to the end of the aligned word that holds an object's last byte.
    return finding.by_stores or (finding.kind in _OUTSIDE_AN_OBJECT and finding.address % _WORD == 0)
