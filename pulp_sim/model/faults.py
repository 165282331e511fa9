"""One finding for each cause: first within one run, and then over many cases."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pulp_sim.model.finding import Finding, Kind, fold

Signature = tuple[object, ...]

# A mistake in an index can show as any of these, depending on where the access lands.
_STRAY_ACCESSES = Kind.OUT_OF_BOUNDS, Kind.RACE, Kind.INPUT_MODIFIED, Kind.UNINITIALISED, Kind.DMA_HAZARD
# These leave the data and the path of the program as they were.
_WITHOUT_EFFECT = Kind.LEAK, Kind.BAD_FREE


def is_outcome(finding: Finding) -> bool:
    """Whether it says only that the results are wrong, and not what made them so."""
    is_unwritten_output = finding.kind is Kind.UNINITIALISED and not finding.site.frames
    return is_unwritten_output or finding.kind in (Kind.WRONG_VALUE, Kind.APP_FAILED)


def _function(finding: Finding) -> str | None:
    return next((frame.function for frame in finding.site.frames if not frame.inlined), None)


def _come_together(one: Finding, other: Finding) -> bool:
    """Whether two findings of one run look like one mistake, such as the lines of an unrolled loop."""
    if is_outcome(one) or is_outcome(other) or one.site.frames == () or _function(one) != _function(other):
        return False
    if one.kind == other.kind and one.buffer == other.buffer:
        return True
    if one.kind not in _STRAY_ACCESSES or other.kind not in _STRAY_ACCESSES:
        return False
    overruns = [finding.kind is Kind.OUT_OF_BOUNDS for finding in (one, other)]
    # A kernel's loop that goes too far does so in each tensor. An app may do many things in one function.
    in_one_loop = all(overruns) and one.case is not None
    places = [{site.place for site in (finding.site, finding.other) if site} for finding in (one, other)]
    at_one_line = places[0] & places[1] if any(overruns) else one.site.place == other.site.place
    return bool(in_one_loop or at_one_line or (any(overruns) and one.buffer == other.buffer))


def _leads_to(cause: Finding, later: Finding) -> bool:
    if cause.kind in _WITHOUT_EFFECT or later.kind is Kind.LEAK:
        return False
    if cause.corrupts or is_outcome(later):
        return True
    return cause.kind is Kind.UNINITIALISED and later.kind in (
        Kind.OUT_OF_BOUNDS,
        Kind.HANG,
        Kind.ILLEGAL_INSTRUCTION,
        Kind.DEADLOCK,
    )


def causes(findings: Iterable[Finding]) -> list[Finding]:
    """The findings of one run, each with what followed from it under its symptoms."""
    groups: list[list[Finding]] = []
    for finding in sorted(findings, key=lambda finding: (is_outcome(finding), finding.order)):
        homes = [g for g in groups if any(_come_together(each, finding) for each in g)]
        homes = homes or [g for g in groups if any(_leads_to(each, finding) for each in g)][:1]
        if homes:  # it may show that two groups are one
            homes[0] += [*(each for other in homes[1:] for each in other), finding]
            groups = [g for g in groups if not any(g is other for other in homes[1:])]
        else:
            groups.append([finding])
    return list(map(_headed, groups))


def _headed(group: Sequence[Finding]) -> Finding:
    """An overrun names its mistake better than the race on the same buffer that came before it."""
    overruns = (f for f in group if f.kind is Kind.OUT_OF_BOUNDS and _come_together(group[0], f))
    head = group[0] if group[0].kind is Kind.UNINITIALISED else next(overruns, group[0])
    return replace(head, symptoms=tuple(f for f in group if f is not head)) if len(group) > 1 else head


def mark_of(finding: Finding) -> Signature:
    """Equal in any two cases for findings that are one fault."""
    where = finding.case and (finding.case.subject, finding.case.step)
    if is_outcome(finding) or finding.kind not in _STRAY_ACCESSES:
        return finding.signature
    if finding.kind is Kind.UNINITIALISED and finding.in_argument:
        return where, finding.kind, finding.buffer  # the fault is a missing store, whichever line notices
    if finding.kind is Kind.RACE:  # it shows between any two of the lines that use the buffer
        return where, finding.kind, finding.buffer, _function(finding)
    return where, finding.site.place  # which object a stray access hits is a matter of chance


def marks_of(finding: Finding) -> list[Signature]:
    """The marks by which its fault can be known in another case, where other lines may come first."""
    twins = (s for s in finding.symptoms if s.kind == finding.kind and _come_together(finding, s))
    mirrored = [replace(finding, site=finding.other)] if finding.other and finding.kind is Kind.RACE else []
    return list(dict.fromkeys(map(mark_of, (finding, *mirrored, *twins))))


def by_fault(findings: Iterable[Finding]) -> dict[Signature, list[Finding]]:
    """The causes of many cases, grouped under as few marks as cover them all."""
    left, faults = [(finding, marks_of(finding)) for finding in findings], {}
    while left:
        ((mark, _),) = Counter(mark for _, marks in left for mark in marks).most_common(1)
        faults[mark] = [finding for finding, marks in left if mark in marks]
        left = [(finding, marks) for finding, marks in left if mark not in marks]
    return faults


def merged(head: Finding, others: Iterable[Finding]) -> Finding:
    """`head`, with each distinct finding of the others and of their symptoms as a symptom."""
    every = [head, *head.symptoms, *(each for other in others for each in (other, *other.symptoms))]
    first, *rest = fold(replace(each, symptoms=()) if each.symptoms else each for each in every)
    return replace(first, symptoms=tuple(rest))


def distinct_faults(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for each fault in the causes of many cases."""
    findings = list(findings)
    position = {id(finding): number for number, finding in enumerate(findings)}
    groups = sorted(by_fault(findings).values(), key=lambda group: position[id(group[0])])
    return [merged(group[0], group[1:]) for group in groups]
