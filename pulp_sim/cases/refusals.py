"""Tells a kernel that declines a case from one that fails it."""

import re
from collections.abc import Callable

from pulp_sim.findings.facts import Abort, BrokenRule, Exit
from pulp_sim.findings.finding import Finding
from pulp_sim.findings.kinds import Kind, Rule
from pulp_sim.findings.result import Result
from pulp_sim.model.case import Case

_COMPLAINT = re.compile(
    r"^.*\b(not (yet )?(implemented|supported|allowed|matching|aligned|a multiple)|un(implemented|supported)"
    r"|(does not|doesn't|only) supports?|invalid|illegal|wrong \w+ selection|must (be|have|lie|start)"
    r"|cannot|requires|too (large|small|big|long|many|few))\b.*",
    re.IGNORECASE | re.MULTILINE,
)
_NUMBER = re.compile(r"(?<![\w.])(0x[0-9a-f]+|\d+)\b")
_LONGEST_REASON = 200


def why_declined(case: Case, result: Result, is_left_undone: Callable[[], bool]) -> str | None:
    """`is_left_undone` says whether an output is wrong, and partly as it was before the call."""
    if result.earlier:  # it has taken such a call before
        return None
    for finding in result.findings if case.is_demanding else ():
        if reason := _beyond_its_nature(case, finding):
            return reason
    if not (complaint := _COMPLAINT.search(result.stdout.decode(errors="replace"))):
        return None
    # One that complains and then does the work some other way has to get that right.
    if (
        result.finished
        and not any(f.kind is Kind.UNINITIALISED for f in result.findings)
        and not is_left_undone()
    ):
        return None
    return f"the kernel declines: {_NUMBER.sub('N', complaint[0].strip())[:_LONGEST_REASON]}"


def _beyond_its_nature(case: Case, finding: Finding) -> str | None:
    """If the plain call has the same finding, it is reported there."""
    facts, variation = finding.facts, case.variation
    if isinstance(facts, Abort) and facts.assertion:
        return f"the kernel asserts {facts.assertion}"
    if isinstance(facts, Abort) or (isinstance(facts, Exit) and facts.status):
        return "the kernel declines an unusual call by ending the program"
    if isinstance(facts, BrokenRule):
        if facts.rule is Rule.LOCAL_SIDE_NOT_IN_L1 and variation.in_l2:
            return "a tensor that is the local side of a DMA transfer cannot be in L2"
        if (
            facts.rule is Rule.TEAM_TOO_LARGE
            and variation.usual_cores
            and facts.given <= variation.usual_cores
        ):
            return f"the kernel forks {facts.given} cores, however many there are"
    return None
