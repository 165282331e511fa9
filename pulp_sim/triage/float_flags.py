"""The flags that each turn off one part of -ffast-math."""

from pulp_sim.build.compilers import Quirks

FINITE = "-fno-finite-math-only"
SIGNED_ZEROS = "-fsigned-zeros"
SAFE = "-fno-unsafe-math-optimizations"
NO_CONTRACTION = "-ffp-contract=off"

ABOUT_ROUNDING = ("-fno-associative-math", "-fno-reciprocal-math", "-fno-approx-func", NO_CONTRACTION)
COMMON_PARTS = (FINITE, SIGNED_ZEROS, "-fno-associative-math", "-fno-reciprocal-math", NO_CONTRACTION, SAFE)


def parts(quirks: Quirks) -> tuple[str, ...]:
    return (*COMMON_PARTS, *quirks.fast_math_parts)
