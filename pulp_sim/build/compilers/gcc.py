"""GCC, and PULP's own fork of it."""

from dataclasses import replace

from pulp_sim.build.compilers.quirks import PassSearch, Quirks, Since

FULL_COMPLEX_RANGE = "-fno-cx-limited-range"
_NO_VIEWS = Since(8, ("-gno-variable-location-views",))

GCC = Quirks(
    family="gcc",
    program_name=r"riscv(32|64)?-[\w-]*gcc(-\d+)?",
    targets_query=("-dumpmachine",),
    riscv_answer="^riscv",
    version_query=("-dumpfullversion", "-dumpversion"),
    c_flags=("-fno-pie", "-fno-stack-protector"),
    separating_flags=("-fno-section-anchors",),
    link_time_flags=(
        "-flto-partition=one",
        "-save-temps",
        "-nostdlib",
        "-Wl,--unresolved-symbols=ignore-all",
    ),
    xpulp_flags=(_NO_VIEWS, "-flax-vector-conversions"),
    xpulp_last_flags=("-gdwarf-4",),  # clang misreads the file table of GCC's DWARF 5
    zfinx_since=13,
    fast_math_parts=("-ftrapping-math", "-fmath-errno", FULL_COMPLEX_RANGE),
    sanitizer_flags=("-fsanitize-undefined-trap-on-error",),
    unoptimised_attribute='noipa, optimize("O0", "no-fast-math")',
    has_optimize_attribute=True,
    has_strict_vectors=True,
    flags_allowing_store_races=frozenset({"-Ofast", "-fallow-store-data-races"}),
    source_order_flags=("-fno-toplevel-reorder",),
    optimisations_query=("-Q", "--help=optimizers", "-fsyntax-only"),
    optimisation_in_answer=r"^\s+-f([\w-]+)\s+\[enabled\]",
    pass_search=PassSearch.DISABLE_EACH,
)

PULP_GCC = replace(
    GCC,
    xpulp_flags=(_NO_VIEWS,),
    zfinx_since=0,
)
# The first that PULP's GCC accepts is its default. Release 5.4 spells them in capitals, and has float
# registers only if an earlier flag makes `double` another name for `float`.
PULP_TARGETS = [
    ("xgap9", ("-march=rv32imcxgap9",)),
    ("xpulpv2", ("-mfpdouble=float", "-march=RV32IMFCXpulpv2")),
    ("xpulpv2", ("-march=rv32imfcxpulpv2", "-mabi=ilp32f")),
]
