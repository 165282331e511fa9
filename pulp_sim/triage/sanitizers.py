"""Looking for faults in the source, in builds that the suspect's optimiser has not touched."""

import re
from dataclasses import replace
from typing import NamedTuple

from pulp_sim.build.compiler import find_compiler
from pulp_sim.build.objects import Unit
from pulp_sim.model.finding import Finding, Frame, Kind, causes
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.support.files import TOOLCHAIN
from pulp_sim.triage.trials import App, Recipe, Subject, Trial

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
_SOURCE_BUGS = (Kind.DMA_HAZARD, Kind.DEADLOCK, Kind.INPUT_MODIFIED, Kind.STACK_OVERFLOW)
_UNDEFINED = (Kind.OUT_OF_BOUNDS, Kind.UNINITIALISED, Kind.RACE, Kind.USE_AFTER_FREE, Kind.BAD_FREE)


class Fault(NamedTuple):
    witness: str
    message: str
    where: Frame | None
    undefined: bool = True  # in C's sense; otherwise a plain bug
    finding: Finding | None = None

    def __str__(self) -> str:
        return f"{self.witness}: {self.message}" + (f", at {self.where}" if self.where else "")


def by_checkers(subject: Subject, recipe: Recipe, *, stacks_count: bool = False) -> list[Fault]:
    """Frames at -O0 are larger than any that the user will run, so stack overflows count only on request."""
    result = subject.trial(recipe, Observing(checks=True)).result
    if result is None:
        return []
    found = [f for f in causes(result.findings) if f.kind in _SOURCE_BUGS + _UNDEFINED]
    # Whatever it holds, an unset scalar frees the optimiser to assume that its line is never reached.
    found += [
        f
        for f in result.harmless_undefined_reads
        if f.notes[0] == f"nothing had written {f.buffer}" and " " not in str(f.buffer)
    ]
    # An app has no inputs, so what it must not write is const.
    undefined = _UNDEFINED + (Kind.INPUT_MODIFIED,) * isinstance(subject, App)
    return [
        Fault(
            f"the checkers on {recipe}",
            f.message,
            next(iter(f.site.frames), None),
            f.kind in undefined and bool(f.site.frames),
            f,
        )
        for f in found
        if (f.kind is Kind.STACK_OVERFLOW) == stacks_count
    ]


def _trap(trial: Trial) -> Finding | None:
    findings = trial.result.findings if trial.result else []
    return next((finding for finding in findings if finding.kind is Kind.ILLEGAL_INSTRUCTION), None)


def _sanitizing(plain: Recipe, checks: str) -> Recipe:
    # By default clang lets any array at the end of a struct be longer than it is declared.
    strict = ["-fstrict-flex-arrays=1"] * (plain.family == "clang" and plain.compiler.major >= 16)
    return plain.plus(f"-fsanitize={checks}", *_TRAP[plain.family], *strict)


def by_ubsan(subject: Subject, plain: Recipe, *, name_it: bool = True) -> list[Fault] | None:
    """None if this compiler cannot build with UBSan."""
    trial = subject.trial(_sanitizing(plain, "undefined,float-cast-overflow"))
    if trial.result is None:
        return None
    if (trap := _trap(trial)) is None or _trap(subject.trial(plain)):
        return []
    singly = subject.trials(_sanitizing(plain, check) for check in _UBSAN_CHECKS if name_it)
    same = [(alone := _trap(each)) and alone.site.place == trap.site.place for each in singly.values()]
    what = next(
        (words for words, fires in zip(_UBSAN_CHECKS.values(), same, strict=False) if fires),
        "undefined behaviour",
    )
    return [Fault(f"UBSan of {plain.compiler}", what, next(iter(trap.site.frames), None))]


def _by_runtime(subject: Subject, name: str, options: str, witness: str) -> list[Fault] | None:
    recipe = Recipe("clang", ("-O0", "-w", *options.split()))
    runtime = Unit(
        str(TOOLCHAIN / "sanitizers" / f"{name}.c"), find_compiler("clang"), ("-O2",), is_runtime=True
    )
    roomy = replace(
        subject.target, l1=subject.target.l1 + (256 << 10), l2=64 << 20, master_stack=8192, worker_stack=8192
    )
    trial = subject.trial(recipe, units=[*subject.units(recipe), runtime], target=roomy)
    if trial.result is None or trial.program is None:
        return None
    if report := _REPORT.search(trial.result.stdout):
        frames = trial.program.user_frames([int(report[1], 16) - 2])
        return [Fault(witness, report[2].decode(errors="replace"), next(iter(frames), None))]
    return [] if trial.result.finished else None


def by_stack_sanitizer(subject: Subject) -> list[Fault] | None:
    return _by_runtime(subject, "stack", _STACK, "the address sanitizer of clang")


def by_type_sanitizer(subject: Subject) -> list[Fault] | None:
    """It also stops at memory that is rightly reused for another type, so it only backs other evidence."""
    return _by_runtime(subject, "types", _TYPES, "the type sanitizer of clang")
