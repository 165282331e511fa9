"""Is it my code, fast-math or the compiler? Evidence first, then the verdict that it supports."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from pathlib import Path

from pulp_sim.build.compiler import INSTALL_GCC
from pulp_sim.model.finding import Finding, Kind
from pulp_sim.support.text import short_path
from pulp_sim.triage import diagnostics, fastmath, sanitizers
from pulp_sim.triage.host_run import is_right_on_host
from pulp_sim.triage.locate import Locator
from pulp_sim.triage.matrix import Matrix
from pulp_sim.triage.sanitizers import Fault
from pulp_sim.triage.trials import App, Outcome, Recipe, Subject

NO_ALIASING = "-fno-strict-aliasing"
NO_NULL_REASONING = "-fno-delete-null-pointer-checks"
NO_RESTRICT = ("-Drestrict=", "-D__restrict=", "-D__restrict__=")
# Each gives a meaning to something that C leaves undefined.
DEFINING = ("-fwrapv", NO_ALIASING, "-fno-strict-overflow", NO_NULL_REASONING)
_PUNNING = re.compile(rb"\*\s*\)\s*[\w&(]|\bvoid\s*\*|\bunion\b")  # a cast, or what needs none
_ASSEMBLY = re.compile(rb'(?:\b|__)asm(?:__)?[\w\s]*\(\s*"[^"]')  # with an instruction in it


class Verdict(StrEnum):
    MISCOMPILE = "miscompile"
    UNDEFINED = "undefined-behaviour"
    FAST_MATH = "fast-math"
    SOURCE_BUG = "source-bug"
    INCONCLUSIVE = "inconclusive"
    NOT_REPRODUCED = "not-reproduced"


@dataclass
class Report:
    matrix: Matrix
    suspect: Recipe | None
    verdict: Verdict = Verdict.INCONCLUSIVE
    reason: str = ""
    evidence: list[str] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    host: bool | None = None
    cures: list[str] = field(default_factory=list)
    passes: list[str] = field(default_factory=list)
    file: str | None = None
    function: str | None = None
    workaround: str | None = None
    reduced: str | None = None

    @property
    def findings(self) -> list[Finding]:
        return [fault.finding for fault in self.faults if fault.finding]


def triage(subject: Subject, stage: Callable[[str], None], *, use_host: bool = True) -> Report:
    stage("building the matrix")
    matrix = Matrix.of(subject)
    inquiry = Inquiry(subject, Report(matrix, matrix.suspect), stage)
    if use_host and isinstance(subject, App):
        results = [trial.result for trial in matrix.cells.values() if trial.result]
        by_output = any(result.value == 0 and not result.ok for result in results)
        inquiry.report.host = is_right_on_host(subject, by_output)
    inquiry.report.verdict, inquiry.report.reason = inquiry.judge()
    inquiry.locate()
    return inquiry.report


class Inquiry:
    def __init__(self, subject: Subject, report: Report, stage: Callable[[str], None]) -> None:
        self.report, self._subject, self._matrix, self._stage = report, subject, report.matrix, stage
        self._suspect = suspect = report.suspect
        self._others = [family for family in self._matrix.families if suspect and family != suspect.family]
        self._failing_families = {recipe.family for recipe in self._matrix.failing}
        self._other_failing = next(
            (r for r in reversed(self._matrix.failing) if r.family in self._others), None
        )
        plain = [self._matrix.plain(family) for family in [*self._others, *self._matrix.families]]
        self._good = next((recipe for recipe in plain if self._matrix.cells[recipe].ok), None)
        # A compiler's own sanitizer can instrument the very expression that it gets wrong.
        self._witnesses = plain[:1] if len(self._failing_families) == 1 else list(dict.fromkeys(plain))
        self._locator = suspect and Locator(subject, suspect, self._good)

    def judge(self) -> tuple[Verdict, str]:
        self._stage("ruling out the source")
        faults = self.report.faults = self._faults()
        if self._suspect and self._locator:
            self.report.cures = self._locator.cures([*DEFINING, *fastmath.PARTS[self._suspect.family]])
        if faults:
            undefined = any(fault.undefined for fault in faults)
            return (
                Verdict.UNDEFINED if undefined else Verdict.SOURCE_BUG,
                "the source is at fault, whatever the compiler does",
            )
        if self._suspect is None:
            return self._nothing_fails()
        self._stage("ruling out fast-math")
        return (
            self._fast_math(self._suspect)
            or self._defined_away(self._suspect)
            or self._by_witnesses(self._suspect)
        )

    def _faults(self) -> list[Fault]:
        subject, evidence = self._subject, self.report.evidence
        searches: dict[str, Callable[[], list[Fault] | None]] = {}
        for plain in self._witnesses:
            searches[f"the checkers, with other memory fills, on {plain}"] = partial(
                sanitizers.by_checkers, subject, plain
            )
            searches[f"UBSan of {plain.compiler}"] = partial(sanitizers.by_ubsan, subject, plain)
        if self._suspect:
            searches["the address sanitizer of clang"] = partial(sanitizers.by_stack_sanitizer, subject)
            searches["the warnings of unsequenced changes"] = partial(
                diagnostics.unsequenced_changes, subject, self._witnesses[0]
            )
            searches["the warnings of missing return values"] = partial(
                diagnostics.missing_returns, subject, self._good or self._witnesses[0], self._suspect
            )
        # The stacks that matter are those of the build that the user runs.
        own = self._suspect or self._matrix.own
        searches[f"the stack checker on {own}"] = partial(
            sanitizers.by_checkers, subject, own, stacks_count=True
        )
        for name, search in searches.items():
            if faults := search():
                return faults
            evidence.append(f"{'could not run' if faults is None else 'nothing from'} {name}")
        return []

    def _nothing_fails(self) -> tuple[Verdict, str]:
        if crashed := [
            recipe for recipe, trial in self._matrix.cells.items() if trial.outcome is Outcome.CRASH
        ]:
            self.report.evidence.append(str(self._matrix.cells[crashed[0]].error))
            return (
                Verdict.INCONCLUSIVE,
                f"every build that runs is right, but {crashed[0]} crashes or does not finish",
            )
        if found := sanitizers.by_checkers(self._subject, self._matrix.own):
            self.report.faults = found
            return (
                Verdict.INCONCLUSIVE,
                "every result is right, but the checkers fire in the optimised build alone",
            )
        alone = f"; only one compiler family was tried, so to add GCC {INSTALL_GCC}" * (
            self._matrix.families == ["clang"]
        )
        return Verdict.NOT_REPRODUCED, f"every build that runs is right{alone}"

    def _fast_math(self, suspect: Recipe) -> tuple[Verdict, str] | None:
        if not self._subject.trial(fastmath.strict(suspect)).ok:
            self.report.evidence.append(
                "it is also wrong with strict floating point, so fast-math is not the cause"
            )
            return None
        assert self._locator
        plain = list(map(self._matrix.plain, self._matrix.families))
        seen = fastmath.evidence(self._subject, plain, suspect, self._locator, self.report.cures)
        self.report.evidence.append(f"it is right with strict floating point; {fastmath.describe(seen)}")
        if why := fastmath.explanation(seen, self.report.cures):
            return Verdict.FAST_MATH, why
        if self._other_failing and self._subject.trial(fastmath.strict(self._other_failing)).ok:
            return Verdict.FAST_MATH, "both compiler families get it wrong, and both are right when strict"
        self.report.evidence.append("no part of fast-math that cures it is about anything that the run meets")
        return None

    def _defined_away(self, suspect: Recipe) -> tuple[Verdict, str] | None:
        assert self._locator
        cures, evidence = self.report.cures, self.report.evidence
        if NO_ALIASING in cures:
            self.report.faults = (punning := sanitizers.by_type_sanitizer(self._subject)) or []
            if punning:
                return (
                    Verdict.UNDEFINED,
                    f"the source breaks the rules on aliasing, and {NO_ALIASING} cures it",
                )
            evidence.append(
                f"{'could not run' if punning is None else 'nothing from'} the type sanitizer of clang"
            )
        other = self._other_failing
        for flag in DEFINING:
            if other and flag in cures and self._subject.trial(other.plus(flag)).ok:
                return Verdict.UNDEFINED, f"both compiler families get it wrong, and {flag} cures both"
        if self._locator.with_flags(*NO_RESTRICT).ok:
            if other and self._subject.trial(other.plus(*NO_RESTRICT)).ok:
                return (
                    Verdict.UNDEFINED,
                    "both compiler families get it wrong, and both are right without `restrict`",
                )
            return (
                Verdict.INCONCLUSIVE,
                "it is right without `restrict`, and nothing here can check that promise",
            )
        return self._beyond_our_checks(suspect)

    def _beyond_our_checks(self, suspect: Recipe) -> tuple[Verdict, str] | None:
        """Undefined behaviour that no check here would see, where the cure or the source points at it."""
        inputs = {path for built in self._subject.trial(suspect).objects for path in built.inputs}
        source = b"\n".join(Path(path).read_bytes() for path in inputs)
        if NO_ALIASING in self.report.cures and _PUNNING.search(source):
            return Verdict.INCONCLUSIVE, f"{NO_ALIASING} cures it, and the source converts pointers"
        if NO_NULL_REASONING in self.report.cures:
            return (
                Verdict.INCONCLUSIVE,
                f"{NO_NULL_REASONING} cures it: is NULL passed to memcpy or the like?",
            )
        if self._good and _ASSEMBLY.search(source):
            return Verdict.INCONCLUSIVE, "the source has inline assembly, whose constraints nothing can check"
        return None

    def _by_witnesses(self, suspect: Recipe) -> tuple[Verdict, str]:
        cells, host = self._matrix.cells, self.report.host
        if not any(trial.ok for trial in cells.values()):
            if host:
                return (
                    Verdict.INCONCLUSIVE,
                    "every RV32 build is wrong and the host's is right: does it assume 64 bits?",
                )
            return Verdict.SOURCE_BUG, "every build is wrong, the unoptimised ones too"
        if not self._others:
            settle = (
                "a second compiler family would tell a miscompile from undefined behaviour that no check sees"
            )
            return Verdict.INCONCLUSIVE, f"{settle}; {INSTALL_GCC}" if suspect.family == "clang" else settle
        if len(self._failing_families) > 1:
            return (
                Verdict.INCONCLUSIVE,
                "both compiler families get it wrong, which points at the source, yet no check fires",
            )
        if not any(trial.ok for recipe, trial in cells.items() if recipe.family == suspect.family):
            return (
                Verdict.INCONCLUSIVE,
                f"{suspect.family} is wrong at every level: the source may rely on an order of evaluation",
            )
        if host is False or any(line.startswith("could not run UBSan") for line in self.report.evidence):
            return (
                Verdict.INCONCLUSIVE,
                "the host's build is wrong too" if host is False else "UBSan could not be run",
            )
        return (
            Verdict.MISCOMPILE,
            f"{suspect} is wrong, {self._others[0]} is right in every build, and the source is clean",
        )

    def locate(self) -> None:
        report, locator = self.report, self._locator
        where = next((fault.where for fault in report.faults if fault.where), None)
        if where or locator is None or self._suspect is None or report.verdict is Verdict.SOURCE_BUG:
            result = self._suspect and self._matrix.cells[self._suspect].result
            sites = [f.site for f in result.findings if f.kind is not Kind.APP_FAILED] if result else []
            where = where or next((site.frames[0] for site in sites if site.frames), None)
            report.file, report.function = (where.file, where.function) if where else (None, None)
            report.workaround = next((flag for flag in DEFINING if flag in report.cures), None)
            return
        self._stage("locating")
        if report.verdict in (Verdict.MISCOMPILE, Verdict.INCONCLUSIVE):
            report.cures = locator.cures([*locator.optimisation_flags(), *report.cures])
            report.passes = locator.passes()
            report.cures.sort(key=DEFINING.__contains__)  # these would suggest a fault in the source
        cure = next(iter(report.cures), None)
        report.file, report.function = locator.file, locator.function(cure)
        if cure and report.file:
            attribute = f'optimize("{cure.removeprefix("-f")}")'
            if (
                self._suspect.family == "gcc"
                and report.function
                and locator.with_attribute([report.function], attribute).ok
            ):
                report.workaround = f"__attribute__(({attribute})) on {report.function}"
            else:
                report.workaround = f"{cure} for {short_path(report.file)}"
        else:
            report.workaround = cure
