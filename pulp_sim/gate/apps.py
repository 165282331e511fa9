"""Known findings of a whole app, which has no cases to compare."""

from collections.abc import Sequence

from pulp_sim.gate.known_file import Entry, Known, Scope, entry_for, is_among, place_of
from pulp_sim.model.faults import is_outcome
from pulp_sim.model.finding import Finding


def record_app(known: Known, findings: Sequence[Finding]) -> None:
    known.entries = [entry for entry in known.entries if entry.scope != Scope()]
    known.entries += [entry_for(finding, Scope()) for finding in findings]


def sort_app(known: Known, findings: Sequence[Finding]) -> tuple[list[Finding], list[Finding], list[Entry]]:
    """The new findings, the known ones, and the entries that are fixed. An entry stands for one finding."""
    left = [entry for entry in known.entries if entry.scope == Scope()]
    every, new, old = [place for entry in left for place in entry.places], list[Finding](), list[Finding]()
    for finding in findings:
        place = place_of(finding)
        entry = next(
            (each for each in left if each.kind == finding.kind and is_among(place, each.places)), None
        )
        if entry is None:
            new.append(finding)
            continue
        left.remove(entry)
        old.append(finding)
        # What comes after a stray write counts as its symptom, and a new fault must not pass as one.
        new += [
            each for each in finding.symptoms if not is_outcome(each) and not is_among(place_of(each), every)
        ]
    return new, old, left
