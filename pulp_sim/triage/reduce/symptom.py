"""The test that every step of a reduction must pass."""

import contextlib
from dataclasses import dataclass, replace
from pathlib import Path

from pulp_sim.build import flags, tools
from pulp_sim.build.architecture import is_architectural
from pulp_sim.build.sources import Build
from pulp_sim.model.target import Target
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.support.errors import BuildError, Error
from pulp_sim.triage import fastmath, float_flags
from pulp_sim.triage.evidence import NO_ALIASING, Outcome
from pulp_sim.triage.faults import evaluation_order, placement, sanitizers
from pulp_sim.triage.faults.syntax import Sources
from pulp_sim.triage.inquiry import Report
from pulp_sim.triage.locate import Locator
from pulp_sim.triage.reduce.output_folder import REDUCED
from pulp_sim.triage.trials import App, Recipe, Workload
from pulp_sim.triage.verdict import Verdict, fast_math_reason

# Without these warnings of clang as errors, a reducer drifts into invalid C.
_INVALID = """implicit-function-declaration implicit-int return-type uninitialized sometimes-uninitialized
int-conversion incompatible-pointer-types unsequenced strict-prototypes deprecated-non-prototype array-bounds
zero-length-array tentative-definition-array excess-initializers gnu-empty-struct format main-return-type
division-by-zero"""


@dataclass(frozen=True)
class Symptom:
    """The failing build and the right builds, which every reduced program must keep as they are."""

    bad: Recipe
    outcome: Outcome
    good: tuple[Recipe, ...]  # the first is the plain build that the checks run on
    cure: str | None
    is_miscompile: bool
    target: Target
    budget: int
    fail_on: str | None
    checks_accesses: bool
    compares_printouts: bool
    forbidden: tuple[str, ...] = tuple(_INVALID.split())  # clang's warnings

    def syntax_check(self, option: str = "-Werror=") -> list[str]:
        warnings = [option + name for name in self.forbidden]
        return [
            *flags.command_line(
                Recipe("clang", ()).compiler, [*warnings, *filter(is_architectural, self.bad.options)]
            ),
            "-fsyntax-only",
        ]

    def tolerating(self, text: str) -> "Symptom":
        """A program may keep the kinds of warning that it starts out with."""
        with tools.workspace() as folder, contextlib.suppress(BuildError):
            (folder / REDUCED).write_text(text, "utf-8")
            warnings = tools.run([*self.syntax_check("-W"), folder / REDUCED])
            return replace(
                self, forbidden=tuple(name for name in self.forbidden if f"[-W{name}" not in warnings)
            )
        return self

    def app(self, path: Path) -> App:
        app = App(Build(path), self.target, self.budget, self.fail_on)
        app.checks_accesses = self.checks_accesses
        app.expected = app.printout_of(self.good[0]) if self.compares_printouts else None
        return app

    def is_in_file(self, path: Path) -> bool:
        try:
            return self._is_in_sound_program(path)
        except BuildError:
            return False

    def _is_in_sound_program(self, path: Path) -> bool:
        app, plain = self.app(path), self.good[0]
        if app.trial(self.bad).outcome is not self.outcome or not all(
            app.trial(good).ok for good in self.good
        ):
            return False
        if sanitizers.by_checkers(app, plain) or sanitizers.by_ubsan(app, plain, name_it=False):
            return False
        if sanitizers.by_plain_build(app) or not app.trial(self.good[-1], Observing()).ok:
            return False
        sources = Sources(app)
        if app.trial(self.bad.plus(NO_ALIASING)).ok and sanitizers.by_type_sanitizer(
            sources, strict_vectors=self.bad.quirks.has_strict_vectors
        ):
            return False
        # With no flag that must keep curing it, any difference between the compilers would pass.
        if (
            self.is_miscompile
            and not self.cure
            and (evaluation_order.dependence(sources) or placement.dependence(sources))
        ):
            return False
        if self.is_miscompile and app.trial(fastmath.strict(self.bad)).ok:
            locator = Locator(app, self.bad, None)
            cures = locator.cures(float_flags.parts(self.bad.quirks))
            return not fast_math_reason(
                fastmath.evidence(app, self.good[:2], self.bad, locator, cures), cures
            )
        return True

    def is_in(self, text: str) -> bool:
        with tools.workspace() as folder:
            (folder / REDUCED).write_text(text, "utf-8")
            try:
                tools.run([*self.syntax_check(), folder / REDUCED])
                return self.is_in_file(folder / REDUCED)
            except BuildError:
                return False


def symptom_of(workload: Workload, report: Report) -> Symptom:
    bad = report.suspect
    assert bad
    matrix, cure = report.matrix, next(iter(report.cures), None)
    families = sorted(matrix.families, key=lambda family: family == bad.family)
    twins = [
        recipe
        for recipe in matrix.cells
        if recipe.family != bad.family and recipe.options[:2] == bad.options[:2]
    ]
    good = [recipe for recipe in (*map(matrix.plain, families), *twins[:1]) if matrix.cells[recipe].ok]
    if not good:
        raise Error(
            "no unoptimised build is right, so nothing could tell a sound reduction from a broken one"
        )
    good += [bad.plus(cure)] if cure else []
    fail_on = workload.fail_on if isinstance(workload, App) else None
    facts = report.verdict is Verdict.MISCOMPILE, workload.target, workload.budget, fail_on
    checks = workload.checks_accesses, workload.expected is not None
    return Symptom(bad, matrix.cells[bad].outcome, tuple(good), cure, *facts, *checks)
