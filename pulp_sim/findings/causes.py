"""Groups findings under their causes, within one run and over many cases. It never decides a verdict."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from pulp_sim.findings.facts import UnsetRead, UnwrittenOutput
from pulp_sim.findings.finding import Finding, fold, with_symptoms
from pulp_sim.findings.identity import Identity
from pulp_sim.findings.kinds import Kind
from pulp_sim.model.hardware import TENSORS, Use

Cause = Identity  # with the parts left out that are a matter of chance

# A mistake in an index can show as any of these, depending on where the access lands.
_STRAY_ACCESSES = Kind.OUT_OF_BOUNDS, Kind.RACE, Kind.INPUT_MODIFIED, Kind.UNINITIALISED, Kind.DMA_HAZARD
# These leave the data and the path of the program as they were.
_WITHOUT_EFFECT = Kind.LEAK, Kind.BAD_FREE
_AFTER_AN_UNSET_VALUE = Kind.OUT_OF_BOUNDS, Kind.HANG, Kind.ILLEGAL_INSTRUCTION, Kind.DEADLOCK


def _function(finding: Finding) -> str:
    return next((frame.function for frame in finding.site.frames if not frame.inlined), "")


def reads_unset(finding: Finding, *uses: Use) -> bool:
    facts = finding.facts
    return isinstance(facts, UnsetRead) and facts.at.object is not None and facts.at.object.use in uses


def is_missing_store(finding: Finding) -> bool:
    return reads_unset(finding, *TENSORS)


def _ties(finding: Finding) -> tuple[list[Hashable], list[Hashable]]:
    """What it offers and what it seeks. Two findings of one run look like one mistake, such as the lines of
    an unrolled loop, if one seeks what the other offers."""
    if finding.is_outcome or not finding.site.frames:
        return [], []
    function, lines = _function(finding), finding.identity.lines
    both: list[Hashable] = [(function, finding.kind, finding.buffer)]
    if finding.kind not in _STRAY_ACCESSES:
        return both, both
    both.append((function, finding.site.line))
    touched: list[Hashable] = [(function, "touches", each) for each in (finding.buffer, *lines)]
    overrun: list[Hashable] = [(function, "overruns", each) for each in (finding.buffer, *lines)]
    if finding.kind is not Kind.OUT_OF_BOUNDS:
        return both + touched, both + overrun
    # A kernel's loop that goes too far does so in each tensor. An app may do many things in one function.
    both += [(function, finding.kind)] * (finding.case is not None)
    return both + touched + overrun, both + touched


def _come_together(one: Finding, other: Finding) -> bool:
    return not set(_ties(one)[0]).isdisjoint(_ties(other)[1])


def _leads_to(cause: Finding, later: Finding) -> bool:
    if cause.kind in _WITHOUT_EFFECT or later.kind is Kind.LEAK:
        return False
    if cause.from_source and isinstance(later.facts, UnwrittenOutput):  # seen in different builds
        return False
    if reads_unset(cause, Use.OUTPUT):  # a kernel that adds to one output does no harm to anything else
        return later.is_outcome and (later.buffer == cause.buffer or later.kind is not Kind.UNINITIALISED)
    if cause.facts.corrupts or later.is_outcome or later.kind is Kind.APP_FAILED:
        return True
    return cause.kind is Kind.UNINITIALISED and later.kind in _AFTER_AN_UNSET_VALUE


class _Groups:
    """The findings of one run so far. It takes time in proportion to their number."""

    def __init__(self) -> None:
        self.members: dict[int, list[Finding]] = {}
        self._parents: list[int] = []
        self._offered: dict[Hashable, list[int]] = {}
        self._first_of_a_sort: dict[Hashable, tuple[Finding, int]] = {}  # by all that _leads_to looks at

    def _root(self, group: int) -> int:
        while self._parents[group] != group:
            self._parents[group] = group = self._parents[self._parents[group]]
        return group

    def _homes(self, finding: Finding, sought: Iterable[Hashable]) -> list[int]:
        if tied := {self._root(group) for tie in sought for group in self._offered.get(tie, ())}:
            return sorted(tied)
        leads = [(each, group) for each, group in self._first_of_a_sort.values() if _leads_to(each, finding)]
        # An output that was not written explains its own wrong values better than anything before it.
        own = [
            (e, g) for e, g in leads if isinstance(e.facts, UnwrittenOutput) and e.buffer == finding.buffer
        ]
        return sorted(self._root(group) for _, group in own or leads)[:1]

    def add(self, finding: Finding) -> None:
        offered, sought = _ties(finding)
        self._parents.append(len(self._parents))
        home, *others = self._homes(finding, sought) or [self._parents[-1]]
        members = self.members.setdefault(home, [])
        for other in others:  # it has shown that these groups are one
            members += self.members.pop(other)
            self._parents[other] = home
        members.append(finding)
        for tie in sought:
            if tie in self._offered:
                self._offered[tie] = [home]
        for tie in offered:
            self._offered.setdefault(tie, []).append(home)
        is_on_an_output = reads_unset(finding, Use.OUTPUT) or isinstance(finding.facts, UnwrittenOutput)
        sort = finding.kind, finding.facts.corrupts, finding.is_outcome, is_on_an_output and finding.buffer
        self._first_of_a_sort.setdefault((sort, finding.from_source), (finding, home))


def causes(findings: Iterable[Finding]) -> list[Finding]:
    """The findings of one run, each with what followed from it under its symptoms."""
    groups = _Groups()
    for finding in sorted(findings, key=lambda finding: (finding.is_outcome, finding.order)):
        groups.add(finding)
    return list(map(_headed, groups.members.values()))


def _headed(group: Sequence[Finding]) -> Finding:
    """An overrun names its mistake better than the race on the same buffer that came before it."""
    overruns = (f for f in group if f.kind is Kind.OUT_OF_BOUNDS and _come_together(group[0], f))
    head = group[0] if group[0].kind is Kind.UNINITIALISED else next(overruns, group[0])
    return replace(head, symptoms=tuple(f for f in group if f is not head)) if len(group) > 1 else head


def cause_of(finding: Finding) -> Cause:
    """Equal in any two cases for findings that one mistake explains."""
    identity = finding.identity
    if finding.is_outcome or finding.kind not in _STRAY_ACCESSES:
        return identity
    if is_missing_store(finding):  # whichever line notices it
        return identity._replace(detail="", lines=())
    if finding.kind is Kind.RACE:  # it shows between any two of the function's lines that use the buffer
        return identity._replace(detail=_function(finding), lines=())
    # Which object a stray access hits is a matter of chance.
    return Identity(Kind.OUT_OF_BOUNDS, "", None, (finding.site.line,), identity.scope)


def _aliases(finding: Finding) -> Iterator[Finding]:
    yield finding
    if finding.other and finding.kind is Kind.RACE:
        yield replace(finding, site=finding.other)
    yield from (s for s in finding.symptoms if s.kind == finding.kind and _come_together(finding, s))


def causes_of(finding: Finding) -> list[Cause]:
    """Those by which its mistake can be known in another case, where other lines may come first."""
    return list(dict.fromkeys(map(cause_of, _aliases(finding))))


def by_cause(findings: Iterable[Finding]) -> dict[Cause, list[Finding]]:
    """The findings of many cases, grouped under as few causes as cover them all."""
    left, groups = [(finding, causes_of(finding)) for finding in findings], {}
    while left:
        ((cause, _),) = Counter(each for _, several in left for each in several).most_common(1)
        groups[cause] = [finding for finding, several in left if cause in several]
        left = [(finding, several) for finding, several in left if cause not in several]
    return groups


def merged(head: Finding, others: Iterable[Finding]) -> Finding:
    """`head`, with each distinct finding of the others and of their symptoms as a symptom."""
    first, *rest = fold(with_symptoms([head, *others]))
    return replace(first, symptoms=tuple(rest))


def distinct_causes(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for each cause in those of many cases."""
    findings = list(findings)
    position = {id(finding): number for number, finding in enumerate(findings)}
    groups = sorted(by_cause(findings).values(), key=lambda group: position[id(group[0])])
    # If the user's binary shows a fault in any case, the finding is that binary's.
    ranked = (sorted(group, key=lambda finding: finding.from_source) for group in groups)
    return [merged(head, others) for head, *others in ranked]


class Examples:
    """For each fault of many cases, the findings of the smallest case that has it."""

    def __init__(self) -> None:
        self._smallest: dict[Identity, tuple[int, Sequence[Finding]]] = {}

    def __contains__(self, identity: Identity) -> bool:
        return identity in self._smallest

    def add(self, findings: Sequence[Finding], size: int) -> None:
        for each in findings:
            if each.identity not in self or size <= self._smallest[each.identity][0]:
                self._smallest[each.identity] = size, findings

    def covering(self, reported: Sequence[Finding]) -> list[Finding]:
        """`reported`, and one finding for each cause of the faults that those leave out."""
        covered = {each.identity for each in with_symptoms(reported)}
        left = sorted(
            (found for identity, found in self._smallest.items() if identity not in covered),
            key=lambda f: f[0],
        )
        cases = {id(findings): findings for _, findings in left}.values()
        rest = (
            cause for findings in cases for cause in causes(f for f in findings if f.identity not in covered)
        )
        history = {
            (f.identity, f.case): f.before for _, findings in self._smallest.values() for f in findings
        }
        own = [replace(each, before=history.get((each.identity, each.case))) for each in reported]
        return own + distinct_causes(rest)


def of_step(findings: Sequence[Finding], step: str) -> list[Finding]:
    """Also those that a search has listed under another step's finding."""
    own = ([each for each in with_symptoms([f]) if each.case and each.case.step == step] for f in findings)
    return [replace(head, symptoms=tuple(rest)) for head, *rest in filter(None, own)]
