"""Runs the checkers and the compilers' sanitizers on unoptimised builds."""

import re
from collections.abc import Sequence

from pulp_sim.build.compiler import find_compiler
from pulp_sim.build.objects import Unit
from pulp_sim.findings.facts import Facts, UnsetRead
from pulp_sim.findings.finding import Finding
from pulp_sim.findings.kinds import Kind
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.source_checks.runner import UNDEFINED, needs_hints
from pulp_sim.support.errors import BuildError
from pulp_sim.support.files import TOOLCHAIN
from pulp_sim.triage.evidence import Fault
from pulp_sim.triage.faults import vectors
from pulp_sim.triage.faults.syntax import Sources
from pulp_sim.triage.trials import UNCHECKED, App, Recipe, Trial, Workload

_UBSAN_CHECKS = {
    "signed-integer-overflow": "signed integer overflow",
    "shift": "a shift that is out of range",
    "bounds": "an array index that is out of bounds",
    "integer-divide-by-zero": "division by zero",
    "float-cast-overflow": "a float that does not fit the integer it is cast to",
    "alignment": "a misaligned pointer",
    "null": "a NULL pointer",
    "pointer-overflow": "pointer overflow: the arithmetic wraps around, or starts from NULL",
    "nonnull-attribute": "NULL passed for an argument that must not be NULL, as those of memcpy must not",
    "returns-nonnull-attribute": "NULL returned from a function that is declared returns_nonnull",
    "unreachable": "a place that is declared unreachable, or a return from a noreturn function",
    "bool": "a _Bool that is neither 0 nor 1",
    "vla-bound": "an array whose variable length is not positive",
    "builtin": "an argument that a builtin does not take, such as 0 for __builtin_clz",
}
_TYPES = "-fstrict-aliasing -Xclang -fsanitize=type"
_REPORT = re.compile(rb"^pulp-sim sanitizer (0x[0-9a-f]+) (.*)", re.MULTILINE)
_SOURCE_BUGS = (Kind.DMA_HAZARD, Kind.DEADLOCK, Kind.INPUT_MODIFIED)


def _is_of_a_scalar(facts: Facts) -> bool:
    return isinstance(facts, UnsetRead) and facts.at.path == facts.at.name and facts.at.name.isidentifier()


def _checker_faults(workload: Workload, recipe: Recipe, kinds: tuple[Kind, ...]) -> tuple[Fault, ...]:
    result = workload.trial(recipe, Observing(checks=True)).result
    if result is None:
        return ()
    # Whatever an unset variable holds, reading it lets the optimiser assume that the line is never reached.
    found = [
        *(f for f in result.findings if f.kind is not Kind.LEAK),
        *(f for f in result.harmless_undefined_reads if _is_of_a_scalar(f.facts)),
    ]
    # An app has no input tensors, so an object that it must not write is a const one.
    undefined = UNDEFINED + (Kind.INPUT_MODIFIED,) * isinstance(workload, App)
    return tuple(
        Fault(
            f"the checkers on {recipe}",
            finding.message,
            next(iter(finding.site.frames), None),
            finding.kind in undefined and bool(finding.site.frames),
            finding,
        )
        for finding in found
        if finding.kind in kinds
    )


def by_checkers(workload: Workload, recipe: Recipe) -> tuple[Fault, ...]:
    """Stack overflows are left out, because frames at -O0 are larger than any that the user will run."""
    return _checker_faults(workload, recipe, _SOURCE_BUGS + UNDEFINED)


def by_stack_checker(workload: Workload, recipe: Recipe) -> tuple[Fault, ...]:
    return _checker_faults(workload, recipe, (Kind.STACK_OVERFLOW,))


def _trap(trial: Trial) -> Finding | None:
    findings = trial.result.findings if trial.result else []
    return next((finding for finding in findings if finding.kind is Kind.ILLEGAL_INSTRUCTION), None)


def _sanitizing(plain: Recipe, checks: str) -> Recipe:
    return plain.plus(f"-fsanitize={checks}", *plain.compiler.known(plain.quirks.sanitizer_flags))


def by_ubsan(
    workload: Workload, plain: Recipe, only: str | None = None, *, name_it: bool = True
) -> tuple[Fault, ...] | None:
    """With all of UBSan's checks, or `only` one. None if this compiler cannot build with them."""
    trial = workload.trial(_sanitizing(plain, only or "undefined,float-cast-overflow"), UNCHECKED)
    if trial.result is None:
        return None
    if (trap := _trap(trial)) is None or _trap(workload.trial(plain, UNCHECKED)):
        return ()

    def fires_alone(check: str) -> bool:
        alone = _trap(workload.trial(_sanitizing(plain, check), UNCHECKED))
        return alone is not None and alone.site.line == trap.site.line

    check = only or next(filter(fires_alone, _UBSAN_CHECKS if name_it else ()), "")
    what = _UBSAN_CHECKS.get(check, "undefined behaviour")
    return (Fault(f"UBSan of {plain.compiler}", what, next(iter(trap.site.frames), None)),)


def null_arguments(workload: Workload) -> tuple[Fault, ...] | None:
    declared = workload.plain_clang.plus("-w", f"-include{TOOLCHAIN / 'sanitizers' / 'nonnull.h'}")
    return by_ubsan(workload, declared, "nonnull-attribute")


def run_with_runtime(workload: Workload, name: str, units: Sequence[Unit]) -> Trial:
    """Links the units with a file of toolchain/sanitizers, and runs. Raises BuildError if that fails."""
    source = TOOLCHAIN / "sanitizers" / f"{name}.c"
    runtime = Unit(
        str(source),
        find_compiler("clang"),
        ("-O2", *workload.build.architecture.for_runtime),
        is_runtime=True,
    )
    trial = workload.trial(
        workload.plain_clang, UNCHECKED, units=[*units, runtime], target=workload.roomy_target
    )
    if trial.result is None:
        raise BuildError(str(trial.error))
    return trial


def _reported(trial: Trial, found_by: str) -> tuple[Fault, ...] | None:
    assert trial.result and trial.program
    if report := _REPORT.search(trial.result.stdout):
        frames = trial.program.user_frames([int(report[1], 16) - 2])
        return (Fault(found_by, report[2].decode(errors="replace"), next(iter(frames), None)),)
    return () if trial.result.finished else None


def by_plain_build(workload: Workload, *options: str) -> tuple[Fault, ...] | None:
    """The faults that only its hints show. The checkers on the unoptimised builds find the others."""
    plain = workload.plain_run(workload.build.with_flags(*options))
    faults = tuple(
        Fault("the plain build", each.message, next(iter(each.site.frames), None), True, each)
        for each in plain.faults
        if needs_hints(each.facts)
    )
    is_whole = plain.result and plain.result.finished and not plain.extent.gaps
    return faults or (() if is_whole else None)


def by_type_sanitizer(sources: Sources, *, strict_vectors: bool) -> tuple[Fault, ...] | None:
    """With `strict_vectors`, a vector may alias only its element type, as in GCC."""
    units = sources.workload.units(sources.recipe.plus("-w", *_TYPES.split()))
    files = {file.unit.source: file for file in sources.files if strict_vectors}
    edited = [vectors.with_lane_reads(files[u.source], u) if u.source in files else u for u in units]
    return _reported(run_with_runtime(sources.workload, "types", edited), "the type sanitizer of clang")
