"""Whether fast-math was entitled to what it did. A flag that cures proves nothing alone: the run must also
have met the thing that the flag is about."""

from collections.abc import Collection

from pulp_sim.cluster.board import Observing
from pulp_sim.probes import FloatEvidence
from pulp_sim.triage.subject import Recipe, SavedCase, Subject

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


def observe(subject: Subject, reference: Recipe, suspect: Recipe) -> FloatEvidence:
    """Special values count in the strict build only: the suspect's may be the miscompile itself."""
    results = [
        t.result
        for t in subject.trials([strict(reference), suspect], Observing(checks=False, floats=True)).values()
    ]
    seen = [result.float_evidence for result in results if result and result.float_evidence]
    if not seen:
        return FloatEvidence(False, False, False, False, None)
    rounding = any(each.rounding for each in seen)
    if rounding and isinstance(subject, SavedCase) and subject.rig.kernel.op.steps[subject.case.step].exact:
        rounding = not subject.on_exact_data().trial(suspect).fails
    return seen[0]._replace(rounding=rounding)


def describe(seen: FloatEvidence) -> str:
    things = {
        "a NaN": seen.nan,
        "an infinity": seen.infinity,
        "a negative zero": seen.negative_zero,
        "rounding": seen.rounding,
    }
    met, missed = (
        [name for name, happened in things.items() if happened == wanted] for wanted in (True, False)
    )
    words = [f"the run meets {', '.join(met)}"] * bool(met) + [
        f"it is free of {', '.join(missed)}".replace(" a ", " ").replace(" an ", " ")
    ] * bool(missed)
    return "; ".join(words) + (f" (first special value at {seen.where})" if seen.where else "")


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
