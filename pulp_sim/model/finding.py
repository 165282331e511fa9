"""A fault or a warning, with the place in the source that it points at."""

import functools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

import numpy as np

from pulp_sim.model.case import Case, Params
from pulp_sim.model.numerics import Array, element
from pulp_sim.model.wrong_map import as_planes, text_map
from pulp_sim.support.text import plural, printable, short_path

_LINES_SHOWN, _SYMPTOMS_SHOWN, _VALUES_SHOWN = 8, 3, 8


class Kind(StrEnum):
    WRONG_VALUE = "wrong-value"
    OUT_OF_BOUNDS = "out-of-bounds"
    USE_AFTER_FREE = "use-after-free"
    BAD_FREE = "bad-free"
    UNINITIALISED = "uninitialised"
    RACE = "race"
    DMA_HAZARD = "dma-hazard"
    INPUT_MODIFIED = "input-modified"
    STACK_OVERFLOW = "stack-overflow"
    DEADLOCK = "deadlock"
    HANG = "hang"
    ILLEGAL_INSTRUCTION = "illegal-instruction"
    APP_FAILED = "app-failed"
    LEAK = "leak"
    HARDWARE_LOOP = "hardware-loop"
    API_MISUSE = "api-misuse"

    NULL_LOAD = "null-load"
    NULL_DMA_HANDLE = "null-dma-handle"
    REPEATED_STORES = "repeated-stores"
    MISALIGNED = "misaligned"
    SOFT_DOUBLE = "soft-double"
    SOFT_HALF = "soft-half"
    OVERWRITTEN = "overwritten"
    CONTROLLER_STACK = "controller-stack"
    TASK_NOT_RUN = "task-not-run"


WARNINGS = {
    Kind.NULL_LOAD,
    Kind.NULL_DMA_HANDLE,
    Kind.REPEATED_STORES,
    Kind.MISALIGNED,
    Kind.SOFT_DOUBLE,
    Kind.SOFT_HALF,
    Kind.OVERWRITTEN,
    Kind.CONTROLLER_STACK,
    Kind.TASK_NOT_RUN,
}


@dataclass(frozen=True)
class Frame:
    function: str
    file: str | None = None
    line: int | None = None
    inlined: bool = False
    approximate: bool = False  # the optimiser left the instruction no line, so it is that of the one before

    def __str__(self) -> str:
        if self.file is None:
            return self.function
        return f"{'near ' * self.approximate}{short_path(self.file)}:{self.line} in {self.function}"


@dataclass(frozen=True)
class Site:
    """A core (None for the controller) and its call chain, innermost frame first."""

    core: int | None = None
    frames: tuple[Frame, ...] = ()

    @property
    def who(self) -> str:
        return "the controller" if self.core is None else f"core {self.core}"

    @property
    def place(self) -> tuple[str, int]:
        top = self.frames[0] if self.frames else Frame("")
        return top.file or top.function, top.line or 0

    def __str__(self) -> str:
        return f"{self.who}, {self.frames[0]}" if self.frames else self.who

    def to_json(self) -> dict[str, Any]:
        top = self.frames[0] if self.frames else None
        return {
            "file": top and top.file and short_path(top.file),
            "line": top and top.line,
            "function": top and top.function,
            "core": self.core,
        }


@dataclass(frozen=True)
class Finding:
    kind: Kind
    message: str
    site: Site = Site()
    buffer: str | None = None
    notes: tuple[str, ...] = ()
    other: Site | None = None  # the second access of a race
    count: int = 1
    case: Case | None = None
    effect: str | None = None  # what the fault did to the outputs
    shrunk_from: Params | None = None
    pattern: str | None = None  # what the failing shapes have in common
    replay: str | None = None
    symptoms: "tuple[Finding, ...]" = ()  # what followed from this fault, or came with it
    stdout: str = ""  # the end of what the kernel printed in the failing case
    order: float = field(default=math.inf, repr=False)  # when it was first seen in its run
    in_argument: bool = field(default=False, repr=False)  # its buffer is a tensor or a scratch buffer
    corrupts: bool = field(default=False, repr=False)  # it wrote outside an object
    address: int | None = None  # the first byte at fault, if a checker saw the access
    by_stores: bool = False  # a store was at fault; of a race, both accesses were stores
    wrong: Array | None = field(default=None, repr=False, compare=False)  # which elements of `buffer` are
    whole_variable: bool = False  # an uninitialised read of a scalar variable, not of an element or a field

    @property
    def file(self) -> str | None:
        return self.site.frames[0].file if self.site.frames else None

    @property
    def line(self) -> int | None:
        return self.site.frames[0].line if self.site.frames else None

    @property
    def core(self) -> int | None:
        return self.site.core

    @functools.cached_property
    def signature(self) -> tuple[object, ...]:
        """Equal for repeats of one finding: the same kind, at the same place, on the same object."""
        if self.kind is Kind.SOFT_HALF:  # it is about the build, and holds for every line
            return (self.kind,)
        places = {site.place for site in (self.site, self.other) if site}
        if self.kind is Kind.WRONG_VALUE:  # the line that stored it is seldom the one at fault
            places = {(frame.function, 0) for frame in self.site.frames[-1:]}
        return self.kind, self.buffer, *sorted(places), self.case and (self.case.subject, self.case.step)

    def __str__(self) -> str:
        title = "WARN" if self.kind in WARNINGS else "FAIL"
        about = f"{self.case.subject} {self.case.step}: " if self.case else ""
        rows = [f"  {label:<7} {text}".rstrip() for label, text in self._rows()]
        return printable("\n".join([f"{title}  {about}{self.message} [{self.kind}]", *rows]))

    def _rows(self) -> Iterable[tuple[str, str]]:
        if case := self.case:
            cores = [plural(case.cores, "core")] if case.cores else []  # none for outputs from elsewhere
            yield "case", ", ".join([str(case.params), *cores, f"{case.data} data"])
            for number, before in enumerate(case.earlier):
                yield "" if number else "after", f"call {number + 1}: {before.params}, {before.data} data"
        if self.shrunk_from:
            yield "", f"shrunk from {self.shrunk_from}"
        for number, (name, values) in enumerate(self._shrunk_inputs().items()):
            yield "" if number else "inputs", _listed(name, values)
        if self.site.frames:
            yield "where", str(self.site)
        for callee, caller in zip(self.site.frames, self.site.frames[1:], strict=False):
            yield "", f"  {'inlined at' if callee.inlined else 'called from'} {caller}"
        for position, note in enumerate(self.notes):
            yield "" if position else "note", note
        for number, line in enumerate(self.stdout.splitlines()[-_LINES_SHOWN:]):
            yield "" if number else "printed", line
        others = [
            symptom for symptom in self.symptoms if not (self.effect and symptom.kind is Kind.WRONG_VALUE)
        ]
        for number, symptom in enumerate(others[:_SYMPTOMS_SHOWN]):
            where = f" at {symptom.site.frames[0]}" if symptom.site.frames else ""
            step = (
                f"{symptom.case.step}: " if symptom.case and case and symptom.case.step != case.step else ""
            )
            yield "" if number else "also", f"{step}{symptom.message}{where}"
        if len(others) > _SYMPTOMS_SHOWN:
            yield "", f"and {len(others) - _SYMPTOMS_SHOWN} more, which --json lists"
        replay = self.replay and f"pulp-sim replay {self.replay}"
        seen = self.count > 1 and f"{self.count:,} times"
        if self.effect:
            yield "effect", self.effect
        for number, line in enumerate(self._map()):
            yield "" if number else "map", line
        for label, text in (
            ("pattern", self.pattern),
            ("seen", seen),
            ("replay", replay),
        ):
            if text:
                yield label, text

    def wrong_planes(self) -> tuple[str, Array] | None:
        """The tensor that is wrong in this case, and which of its elements are."""
        for each in self, *self.symptoms:
            if each.wrong is not None and each.case and self.case and each.case.params == self.case.params:
                is_image = each.case.params.get("layout") == "hwc" and each.buffer in ("y", "dx")
                return str(each.buffer), as_planes(each.wrong, channels_last=is_image)
        return None

    def _map(self) -> list[str]:
        if not (wrong := self.wrong_planes()) or wrong[1].size < 2:
            return []
        legend, *lines = text_map(wrong[1])
        return [f"{wrong[0]}: {legend}", *lines]

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "message": self.message,
            **self.site.to_json(),
            "buffer": self.buffer,
            "case": self.case and self.case.to_json(),
            "replay": self.replay,
            "count": self.count,
            "notes": list(self.notes),
            "stack": [{**vars(f), "file": f.file and short_path(f.file)} for f in self.site.frames],
            "other": self.other and self.other.to_json(),
            "effect": self.effect,
            "map": self._map() or None,
            "pattern": self.pattern,
            "symptoms": [symptom.to_json() for symptom in self.symptoms],
            "shrunk_from": self.shrunk_from and self.shrunk_from.to_json(),
            "inputs": {name: values.tolist() for name, values in self._shrunk_inputs().items()} or None,
            "stdout": self.stdout or None,
        }

    def _shrunk_inputs(self) -> Mapping[str, Array]:
        inputs = self.case and self.case.inputs
        return inputs.arrays if inputs and inputs.shrunk else {}


def _listed(name: str, values: Array) -> str:
    """A small tensor whole, and of a larger one the elements that differ from its commonest value."""
    if values.size <= _VALUES_SHOWN:
        return f"{name} = {' '.join(map(_number, values.ravel()))}"
    distinct, counts = np.unique(values, return_counts=True)
    usual = distinct[counts.argmax()]
    places = np.argwhere(values != usual)
    shown = [f"{element(name, tuple(at))} = {_number(values[tuple(at)])}" for at in places[:_VALUES_SHOWN]]
    shown += [f"{len(places) - _VALUES_SHOWN:,} more"] * (len(places) > _VALUES_SHOWN)
    return ", ".join([*shown, f"{'the rest' if shown else 'all'} of {name} = {_number(usual)}"])


def _number(value: Any) -> str:
    return str(value).removesuffix(".0")


def fold(findings: Iterable[Finding]) -> list[Finding]:
    """Keep the first of each finding that repeats, with the count of all."""
    folded: dict[tuple[object, ...], Finding] = {}
    for finding in findings:
        first = folded.get(signature := finding.signature)
        folded[signature] = replace(first, count=first.count + finding.count) if first else finding
    return list(folded.values())
