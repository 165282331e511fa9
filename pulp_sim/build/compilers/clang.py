"""clang, bundled or on PATH."""

from pulp_sim.build.compilers.quirks import PassSearch, Quirks, Since

CLANG = Quirks(
    family="clang",
    program_name=r"clang(-\d+)?",
    targets_query=("-print-targets",),
    riscv_answer="riscv32",
    version_query=("-dumpversion",),
    target_flags=("--target=riscv32-unknown-elf",),
    c_flags=(
        "-Wno-error=incompatible-function-pointer-types",
        "-Wno-error=return-mismatch",
        "-Wno-unknown-warning-option",
        # An instruction made of two keeps a line. The code is the same.
        Since(21, ("-mllvm", "-pick-merged-source-locations")),
    ),
    separating_flags=(Since(20, ("-mllvm", "-riscv-enable-global-merge=false")),),
    xpulp_flags=("-fno-integrated-as",),
    xpulp_extensions=(Since(20, ("xcvalu", "xcvbi", "xcvmem")),),
    drops_half_casts=True,
    fast_math_parts=("-fno-approx-func", "-fmath-errno"),
    sanitizer_flags=(
        "-fsanitize-trap=all",
        # PMSIS code passes functions of any type as `void (*)(void *)`.
        "-fno-sanitize=function",
        # By default any array at the end of a struct may be longer than it is declared.
        Since(16, ("-fstrict-flex-arrays=1",)),
    ),
    unoptimised_attribute="noinline, optnone",
    optimisations_query=("--autocomplete=-fno-",),
    optimisation_in_answer=(
        r"^-fno-(builtin|inline|(?:slp-)?vectorize|\S*(?:loops?|loop-\S*|jump-tables|sibling-calls)|strict-\S*)"
        r"(?!\S)"
    ),
    pass_search=PassSearch.BISECT,
)
