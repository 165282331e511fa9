"""The flags that each turn off one part of -ffast-math."""

FINITE = "-fno-finite-math-only"
SIGNED_ZEROS = "-fsigned-zeros"
SAFE = "-fno-unsafe-math-optimizations"
NO_CONTRACTION = "-ffp-contract=off"
FULL_COMPLEX_RANGE = "-fno-cx-limited-range"

ABOUT_ROUNDING = ("-fno-associative-math", "-fno-reciprocal-math", "-fno-approx-func", NO_CONTRACTION)
COMMON_PARTS = (FINITE, SIGNED_ZEROS, "-fno-associative-math", "-fno-reciprocal-math", NO_CONTRACTION, SAFE)
PARTS = {
    "gcc": (*COMMON_PARTS, "-ftrapping-math", "-fmath-errno", FULL_COMPLEX_RANGE),
    "clang": (*COMMON_PARTS, "-fno-approx-func", "-fmath-errno"),
}
