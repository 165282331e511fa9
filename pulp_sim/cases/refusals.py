"""Tells a kernel that declines a case from one that fails it."""

import re

from pulp_sim.cases.judge import Judge
from pulp_sim.findings.causes import reads_unset
from pulp_sim.findings.facts import Abort, BrokenRule, Exit
from pulp_sim.findings.finding import Finding
from pulp_sim.findings.kinds import Kind, Rule
from pulp_sim.findings.result import Result
from pulp_sim.model.case import Case
from pulp_sim.model.hardware import Use
from pulp_sim.sim.observers.conditions import Conditions
from pulp_sim.sim.run.invocation import Invocation
from pulp_sim.sim.run.reruns import Execute
from pulp_sim.sim.run.run import Run
from pulp_sim.support.errors import Unsupported

_COMPLAINT = re.compile(
    r"^.*\b(not (yet )?(implemented|supported|allowed|matching|aligned|a multiple)|un(implemented|supported)"
    r"|(does not|doesn't|only) supports?|invalid|illegal|wrong \w+ selection|must (be|have|lie|start)"
    r"|cannot|requires|too (large|small|big|long|many|few))\b.*",
    re.IGNORECASE | re.MULTILINE,
)
_NUMBER = re.compile(r"(?<![\w.])(0x[0-9a-f]+|\d+)\b")
_LONGEST_REASON = 200


class Refusals:
    """For a case, with the judge and the arguments of its first call."""

    def __init__(self, case: Case, judge: Judge, call: Invocation) -> None:
        self._case, self._judge, self._call = case, judge, call

    def watching(self, execute: Execute) -> Execute:
        """Spares a refused case the further runs that would look into what it has left undefined."""

        def watched(conditions: Conditions) -> tuple[Run, Result]:
            run, result = execute(conditions)
            if not conditions.is_rerun and not (result.stdout and _may_act_on_unset_variable(run)):
                self.check(result)
            return run, result

        return watched

    def check(self, result: Result) -> None:
        """Raises Unsupported if the kernel has declined."""
        has_taken_such_a_call = bool(result.earlier)
        if has_taken_such_a_call or not (result.findings or result.stdout):
            return
        if any(reads_unset(each, Use.STACK) for each in result.findings):  # that may be why it complains
            return
        for finding in result.findings if self._case.is_demanding else ():
            if reason := _beyond_its_nature(self._case, finding):
                raise Unsupported(reason)
        complaint = _COMPLAINT.search(result.stdout.decode(errors="replace"))
        if complaint and self._is_left_undone(result):
            raise Unsupported(
                f"the kernel declines: {_NUMBER.sub('N', complaint[0].strip())[:_LONGEST_REASON]}"
            )

    def _is_left_undone(self, result: Result) -> bool:
        """One that complains and then does the work some other way has to get that right."""
        if not result.finished or any(each.kind is Kind.UNINITIALISED for each in result.findings):
            return True
        return bool(self._judge.verdict(result.outputs).wrong) and self._call.has_unfinished_output(result)


def _may_act_on_unset_variable(run: Run) -> bool:
    suspicions = run.emulator.checkers.suspicions() if run.emulator.checkers else ()
    return any(each.used and reads_unset(each.if_it_matters, Use.STACK) for each in suspicions)


def _beyond_its_nature(case: Case, finding: Finding) -> str | None:
    """If the ordinary call has the same finding, it is reported there."""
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
