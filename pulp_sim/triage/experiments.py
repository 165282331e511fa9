"""Gathers the evidence: builds and runs variants of the program until a cause is known or none is left."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pulp_sim.triage import fastmath, float_flags
from pulp_sim.triage.evidence import DEFINING_FLAGS, NO_ALIASING, Cell, Check, Cures, Evidence, Search
from pulp_sim.triage.faults import diagnostics, sanitizers
from pulp_sim.triage.host_run import is_right_on_host
from pulp_sim.triage.locate import Locator
from pulp_sim.triage.matrix import Matrix
from pulp_sim.triage.trials import App, Recipe, Workload
from pulp_sim.triage.verdict import known_cause

_NO_RESTRICT = ("-Drestrict=", "-D__restrict=", "-D__restrict__=")
# A pointer cast, or one of the two things that convert a pointer without a cast.
_POINTER_CONVERSION = re.compile(rb"\*\s*\)\s*[\w&(]|\bvoid\s*\*|\bunion\b")
_INLINE_ASSEMBLY = re.compile(rb'(?:\b|__)asm(?:__)?[\w\s]*\(\s*"[^"]')  # with an instruction in it


class Experiments:
    def __init__(self, workload: Workload, matrix: Matrix, stage: Callable[[str], None]) -> None:
        self._workload, self._matrix, self._stage = workload, matrix, stage
        suspect = matrix.suspect
        cells = {r: Cell(str(r), r.family, trial.outcome) for r, trial in matrix.cells.items()}
        self._evidence = Evidence(tuple(cells.values()), suspect and cells[suspect])
        # The -O0 builds, with those of the compiler family that is not under suspicion first.
        families = sorted(matrix.families, key=lambda family: bool(suspect and family == suspect.family))
        plain = [matrix.plain(family) for family in families]
        self._good = next((recipe for recipe in plain if matrix.cells[recipe].ok), None)
        self._references = plain[:1] if len(self._evidence.failing_families) == 1 else plain
        self.locator = suspect and Locator(workload, suspect, self._good)
        self.cures: list[str] = []  # the one that changes the fewest instructions is first

    def gather(self, *, use_host: bool) -> Evidence:
        if use_host and isinstance(self._workload, App):
            results = [trial.result for trial in self._matrix.cells.values() if trial.result]
            failed_by_output = any(result.value == 0 and not result.ok for result in results)
            self._record(host=is_right_on_host(self._workload, failed_by_output))
        self._stage("ruling out the source")
        self._search(self._source_searches())
        if self._matrix.suspect:
            self._examine(self._matrix.suspect)
        elif not self._is_explained:
            self._record(optimised_only=sanitizers.by_checkers(self._workload, self._matrix.own))
        return self._evidence

    @property
    def _is_explained(self) -> bool:
        return known_cause(self._evidence) is not None

    def _record(self, **facts: Any) -> None:
        self._evidence = replace(self._evidence, **facts)

    def _search(self, searches: Iterable[Search]) -> None:
        """Takes searches from a generator, so that those after the first fault are never run."""
        for search in () if self._is_explained else searches:
            self._record(searches=(*self._evidence.searches, search))
            if self._is_explained:
                return

    def _source_searches(self) -> Iterator[Search]:
        workload, suspect = self._workload, self._matrix.suspect
        for plain in self._references:
            name = f"the checkers, with other memory fills, on {plain}"
            yield Search(Check.CHECKERS, plain.family, name, sanitizers.by_checkers(workload, plain))
            name = f"UBSan of {plain.compiler}"
            yield Search(Check.UBSAN, plain.family, name, sanitizers.by_ubsan(workload, plain))
        if suspect:
            plain = self._references[0]
            name = "the address sanitizer of clang"
            yield Search(Check.ADDRESS_SANITIZER, "clang", name, sanitizers.by_address_sanitizer(workload))
            faults = diagnostics.unsequenced_changes(workload, plain)
            yield Search(
                Check.UNSEQUENCED_CHANGES, plain.family, "the warnings of unsequenced changes", faults
            )
            faults = diagnostics.missing_returns(workload, self._good or plain, suspect)
            yield Search(Check.MISSING_RETURNS, "clang", "the warnings of missing return values", faults)
        # The stack sizes that matter are those of the build that the user runs.
        own = suspect or self._matrix.own
        faults = sanitizers.by_stack_checker(workload, own)
        yield Search(Check.STACK_CHECKER, own.family, f"the stack checker on {own}", faults)

    def _examine(self, suspect: Recipe) -> None:
        """Finds out which changes make the failing builds right."""
        assert self.locator
        workload = self._workload
        self.cures = self.locator.cures([*DEFINING_FLAGS, *float_flags.PARTS[suspect.family]])
        self._record(cures=Cures(frozenset(self.cures)))
        if self._is_explained:
            return
        self._stage("ruling out fast-math")
        strict_floats = workload.trial(fastmath.strict(suspect)).ok
        cures = Cures(frozenset(self.cures), strict_floats, self.locator.with_flags(*_NO_RESTRICT).ok)
        self._record(cures=cures)
        if strict_floats:
            plain = list(map(self._matrix.plain, self._matrix.families))
            self._record(floats=fastmath.evidence(workload, plain, suspect, self.locator, self.cures))
        if NO_ALIASING in self.cures and not self._is_explained:
            faults = sanitizers.by_type_sanitizer(workload)
            self._search([Search(Check.TYPE_SANITIZER, "clang", "the type sanitizer of clang", faults)])
        if others := [recipe for recipe in self._matrix.failing if recipe.family != suspect.family]:
            self._record(other_cures=self._shared_cures(others[-1], cures))
        paths = {path for built in workload.trial(suspect).objects for path in built.inputs}
        source = b"\n".join(Path(path).read_bytes() for path in paths)
        self._record(
            converts_pointers=bool(_POINTER_CONVERSION.search(source)),
            has_inline_assembly=bool(_INLINE_ASSEMBLY.search(source)),
        )

    def _shared_cures(self, other: Recipe, cures: Cures) -> Cures:
        """Which of the suspect's cures also make a failing build of the other family right."""
        trial = self._workload.trial
        return Cures(
            frozenset(flag for flag in DEFINING_FLAGS if flag in cures.flags and trial(other.plus(flag)).ok),
            cures.strict_floats and trial(fastmath.strict(other)).ok,
            cures.without_restrict and trial(other.plus(*_NO_RESTRICT)).ok,
        )
