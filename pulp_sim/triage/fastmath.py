"""Whether fast-math was entitled to what it did. A flag that cures proves nothing alone: the run must also
have met the thing that the flag is about."""

from collections.abc import Collection, Sequence

from pulp_sim.elf.program import Program
from pulp_sim.model.result import FloatEvidence
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.triage.locate import Locator
from pulp_sim.triage.trials import Recipe, SavedCase, Subject

FINITE, SIGNED_ZEROS, UNSAFE = "-fno-finite-math-only", "-fsigned-zeros", "-fno-unsafe-math-optimizations"
NO_CONTRACTION = "-ffp-contract=off"
_ABOUT_ROUNDING = ("-fno-associative-math", "-fno-reciprocal-math", "-fno-approx-func", NO_CONTRACTION)
_PARTS = (FINITE, SIGNED_ZEROS, "-fno-associative-math", "-fno-reciprocal-math", NO_CONTRACTION, UNSAFE)
PARTS = {
    "gcc": (*_PARTS, "-ftrapping-math", "-fmath-errno", "-fno-cx-limited-range"),
    "clang": (*_PARTS, "-fno-approx-func", "-fmath-errno"),
}


def strict(recipe: Recipe) -> Recipe:
    """Compilers fuse multiplies and adds even without fast-math."""
    options = (
        "-O3" if option == "-Ofast" else option for option in recipe.options if option != "-ffast-math"
    )
    return Recipe(recipe.cc, (*options, "-fno-fast-math", NO_CONTRACTION))


def evidence(
    subject: Subject, plain: Sequence[Recipe], suspect: Recipe, locator: Locator, cures: Collection[str]
) -> FloatEvidence:
    seen = _observe(subject, plain, suspect)
    if (seen.nan or seen.infinity) and FINITE in cures:
        return _within(seen, locator.function(FINITE), subject.trial(suspect).program)
    return seen


def _observe(subject: Subject, plain: Sequence[Recipe], suspect: Recipe) -> FloatEvidence:
    """Special values count only in strict builds that are right: the suspect's may be the miscompile."""
    trials = subject.trials([*map(strict, plain), suspect], Observing(checks=False, floats=True))
    seen = {r: t.result.float_evidence for r, t in trials.items() if t.result and t.result.float_evidence}
    sound = [each for recipe, each in seen.items() if trials[recipe].ok]
    rounding = any(each.rounding for each in seen.values())
    if (
        rounding
        and isinstance(subject, SavedCase)
        and subject.runner.kernel.op.steps[subject.case.step].exact
    ):
        rounding = not subject.on_exact_data().trial(suspect).fails
    return FloatEvidence(
        any(each.nan for each in sound),
        any(each.infinity for each in sound),
        any(each.negative_zero for each in sound),
        rounding,
        next((each.where for each in sound if each.where), None),
        frozenset().union(*(each.functions for each in sound)),
    )


def _within(seen: FloatEvidence, function: str | None, program: Program | None) -> FloatEvidence:
    """Special values that never came near the guilty function, or what is inlined in it, explain nothing."""
    if function is None or program is None or not seen.functions:
        return seen
    pcs = [pc for start, end in program.spans_of(function) for pc in range(start, end, 2)]
    # The compiler may have deleted every instruction of a test that it inlined, and that function with it.
    gone = {name for name in seen.functions if name not in program.image.addresses}
    near = {function, *gone, *(frame.function for pc in pcs for frame in program.frames(pc))}
    return seen if near & seen.functions else seen._replace(nan=False, infinity=False, where=None)


def describe(seen: FloatEvidence) -> str:
    things = {
        "NaN": seen.nan,
        "infinity": seen.infinity,
        "negative zero": seen.negative_zero,
        "rounding": seen.rounding,
    }
    words = ", ".join(f"{name}: {'yes' if met else 'no'}" for name, met in things.items())
    return words + (f" (first special value at {seen.where})" if seen.where else "")


def explanation(seen: FloatEvidence, cures: Collection[str]) -> str | None:
    """For a build that is right once it is strict."""
    special = seen.nan or seen.infinity
    if special and (FINITE in cures or "-fno-cx-limited-range" in cures):
        return (
            "-ffinite-math-only lets the compiler assume that there is no NaN or infinity, and there is one"
        )
    # UNSAFE also restores signed zeros, so it speaks of rounding only if that alone is no cure.
    reorders = any(part in cures for part in _ABOUT_ROUNDING) or (
        UNSAFE in cures and SIGNED_ZEROS not in cures
    )
    if reorders and (seen.rounding or special):
        return (
            "the result depends on how operations are ordered, fused or rounded, which these flags leave open"
        )
    if seen.negative_zero and SIGNED_ZEROS in cures and FINITE not in cures:
        return "-fno-signed-zeros lets the compiler ignore the sign of a zero, and the result depends on it"
    if (special or seen.rounding) and not any(part in cures for part in _PARTS):
        return "several parts of fast-math each change the result, and the run rounds or meets special values"
    return None
