"""Finds out whether a NaN, an infinity, a negative zero or rounding occurred in a run."""

from collections.abc import Collection, Sequence

from pulp_sim.elf.program import Program
from pulp_sim.findings.result import FloatEvidence
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.triage.float_flags import FINITE, NO_CONTRACTION
from pulp_sim.triage.locate import Locator
from pulp_sim.triage.trials import Recipe, SavedCase, Workload


def strict(recipe: Recipe) -> Recipe:
    """The same build without fast-math, and without the fused multiply-adds that compilers use anyway."""
    options = (
        "-O3" if option == "-Ofast" else option for option in recipe.options if option != "-ffast-math"
    )
    return Recipe(recipe.cc, (*options, "-fno-fast-math", NO_CONTRACTION))


def evidence(
    workload: Workload, plain: Sequence[Recipe], suspect: Recipe, locator: Locator, cures: Collection[str]
) -> FloatEvidence:
    seen = _observe(workload, plain, suspect)
    if (seen.nan or seen.infinity) and FINITE in cures:
        return _within(seen, locator.function(FINITE), workload.trial(suspect).program)
    return seen


def _observe(workload: Workload, plain: Sequence[Recipe], suspect: Recipe) -> FloatEvidence:
    """Special values count only in strict builds that are right, because a miscompile can produce them."""
    trials = workload.trials([*map(strict, plain), suspect], Observing(checks=False, floats=True))
    seen = {r: t.result.float_evidence for r, t in trials.items() if t.result and t.result.float_evidence}
    sound = [each for recipe, each in seen.items() if trials[recipe].ok]
    rounding = any(each.rounding for each in seen.values())
    if (
        rounding
        and isinstance(workload, SavedCase)
        and workload.runner.kernel.op.steps[workload.case.step].exact
    ):
        rounding = not workload.on_exact_data().trial(suspect).fails
    return FloatEvidence(
        any(each.nan for each in sound),
        any(each.infinity for each in sound),
        any(each.negative_zero for each in sound),
        rounding,
        next((each.where for each in sound if each.where), None),
        frozenset().union(*(each.functions for each in sound)),
    )


def _within(seen: FloatEvidence, function: str | None, program: Program | None) -> FloatEvidence:
    """Leaves out special values unless they reached the function at fault, or one that is inlined in it."""
    if function is None or program is None or not seen.functions:
        return seen
    pcs = [pc for start, end in program.spans_of(function) for pc in range(start, end, 2)]
    # The compiler may have deleted every instruction of a test that it inlined, and that function with it.
    gone = {name for name in seen.functions if name not in program.image.addresses}
    near = {function, *gone, *(frame.function for pc in pcs for frame in program.frames(pc))}
    return seen if near & seen.functions else seen._replace(nan=False, infinity=False, where=None)
