"""Runs the checkers and the compilers' sanitizers on unoptimised builds."""

import re
from dataclasses import replace

from pulp_sim.build.compiler import find_compiler
from pulp_sim.build.objects import Unit
from pulp_sim.model.finding import Finding, Kind
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.support.files import TOOLCHAIN
from pulp_sim.triage.evidence import Fault
from pulp_sim.triage.trials import App, Recipe, Trial, Workload

_TRAP = {
    # PMSIS code passes functions of any type as `void (*)(void *)`.
    "clang": ("-fsanitize-trap=all", "-fno-sanitize=function"),
    "gcc": ("-fsanitize-undefined-trap-on-error",),
}
_UBSAN_CHECKS = {
    "signed-integer-overflow": "signed integer overflow",
    "shift": "a shift that is out of range",
    "bounds": "an array index that is out of bounds",
    "integer-divide-by-zero": "division by zero",
    "float-cast-overflow": "a float that does not fit the integer it is cast to",
    "alignment": "a misaligned pointer",
    "null": "a NULL pointer",
}
_STACK = "-Xclang -fsanitize=kernel-address -mllvm -asan-mapping-offset=0x1e000000 -mllvm -asan-globals=0"
_STACK += " -mllvm -asan-instrumentation-with-call-threshold=0 -mllvm -asan-instrument-dynamic-allocas=0"
_STACK += " -mllvm -asan-max-inline-poisoning-size=1000000"
_STACK += " -Xclang -fsanitize-address-use-after-scope -mllvm -asan-kernel-mem-intrinsic-prefix"
_TYPES = "-fstrict-aliasing -Xclang -fsanitize=type"
_REPORT = re.compile(rb"^pulp-sim sanitizer (0x[0-9a-f]+) (.*)", re.MULTILINE)
_SOURCE_BUGS = (Kind.DMA_HAZARD, Kind.DEADLOCK, Kind.INPUT_MODIFIED)
_UNDEFINED = (Kind.OUT_OF_BOUNDS, Kind.UNINITIALISED, Kind.RACE, Kind.USE_AFTER_FREE, Kind.BAD_FREE)


def _checker_faults(workload: Workload, recipe: Recipe, kinds: tuple[Kind, ...]) -> tuple[Fault, ...]:
    result = workload.trial(recipe, Observing(checks=True)).result
    if result is None:
        return ()
    # Whatever an unset variable holds, reading it lets the optimiser assume that the line is never reached.
    found = [
        *(f for f in result.findings if f.kind is not Kind.LEAK),
        *(f for f in result.harmless_undefined_reads if f.whole_variable),
    ]
    # An app has no input tensors, so an object that it must not write is a const one.
    undefined = _UNDEFINED + (Kind.INPUT_MODIFIED,) * isinstance(workload, App)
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
    return _checker_faults(workload, recipe, _SOURCE_BUGS + _UNDEFINED)


def by_stack_checker(workload: Workload, recipe: Recipe) -> tuple[Fault, ...]:
    return _checker_faults(workload, recipe, (Kind.STACK_OVERFLOW,))


def _trap(trial: Trial) -> Finding | None:
    findings = trial.result.findings if trial.result else []
    return next((finding for finding in findings if finding.kind is Kind.ILLEGAL_INSTRUCTION), None)


def _sanitizing(plain: Recipe, checks: str) -> Recipe:
    # By default clang lets any array at the end of a struct be longer than it is declared.
    strict = ["-fstrict-flex-arrays=1"] * (plain.family == "clang" and plain.compiler.major >= 16)
    return plain.plus(f"-fsanitize={checks}", *_TRAP[plain.family], *strict)


def by_ubsan(workload: Workload, plain: Recipe, *, name_it: bool = True) -> tuple[Fault, ...] | None:
    """None if this compiler cannot build with UBSan."""
    trial = workload.trial(_sanitizing(plain, "undefined,float-cast-overflow"))
    if trial.result is None:
        return None
    if (trap := _trap(trial)) is None or _trap(workload.trial(plain)):
        return ()
    singly = workload.trials(_sanitizing(plain, check) for check in _UBSAN_CHECKS if name_it)
    same = [(alone := _trap(each)) and alone.site.place == trap.site.place for each in singly.values()]
    what = next(
        (words for words, fires in zip(_UBSAN_CHECKS.values(), same, strict=False) if fires),
        "undefined behaviour",
    )
    return (Fault(f"UBSan of {plain.compiler}", what, next(iter(trap.site.frames), None)),)


def _by_runtime(workload: Workload, name: str, options: str, found_by: str) -> tuple[Fault, ...] | None:
    recipe = Recipe("clang", ("-O0", "-w", *options.split()))
    runtime = Unit(
        str(TOOLCHAIN / "sanitizers" / f"{name}.c"), find_compiler("clang"), ("-O2",), is_runtime=True
    )
    roomy = replace(
        workload.target,
        l1=workload.target.l1 + (256 << 10),
        l2=64 << 20,
        master_stack=8192,
        worker_stack=8192,
    )
    trial = workload.trial(recipe, units=[*workload.units(recipe), runtime], target=roomy)
    if trial.result is None or trial.program is None:
        return None
    if report := _REPORT.search(trial.result.stdout):
        frames = trial.program.user_frames([int(report[1], 16) - 2])
        return (Fault(found_by, report[2].decode(errors="replace"), next(iter(frames), None)),)
    return () if trial.result.finished else None


def by_address_sanitizer(workload: Workload) -> tuple[Fault, ...] | None:
    return _by_runtime(workload, "stack", _STACK, "the address sanitizer of clang")


def by_type_sanitizer(workload: Workload) -> tuple[Fault, ...] | None:
    return _by_runtime(workload, "types", _TYPES, "the type sanitizer of clang")
