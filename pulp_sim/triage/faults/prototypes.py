"""Finds a call that does not fit the definition of the function that it reaches.

LLVM IR shows how each call passes its values and how each definition takes them. A call counts only if it is
executed, so the doubtful ones are edited to print the address that they call.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from pulp_sim.build import tools
from pulp_sim.build.objects import Unit
from pulp_sim.triage.edited import EditedUnit, llvm_ir, translated
from pulp_sim.triage.evidence import Fault
from pulp_sim.triage.faults import sanitizers
from pulp_sim.triage.faults.syntax import Sources

_NAME = r"[\w.$]+"
_TYPE = re.compile(r"\{.*?\}|\[.*?\]|<.*?>|\b(?:void|ptr|i\d+|half|bfloat|float|double|fp128)\b")
_FUNCTION = re.compile(
    rf"^(define|declare) (.*?)@({_NAME})\((.*)\)[^(){{\n]*(?:\{{\n((?:.*\n)*?)\}})?$", re.MULTILINE
)
_CALL = re.compile(
    rf"^  (?:(?P<value>%{_NAME}) = )?call (?P<result>[^@\"\n]*?) (?:\((?P<fixed>[^()]*)\.\.\.\) )?"
    rf"(?P<callee>[@%](?!llvm\.){_NAME})\((?P<arguments>.*)\)[^()\n]*(?P<line>, !dbg !\d+).*$",
    re.MULTILINE,
)
_ARGUMENT = re.compile(r"(?:\{.*?\}|<.*?>|\((?:[^()]|\([^()]*\))*\)|[^,])+")
_REPORT = re.compile(rb"^pulp-sim call (\d+) at (0x[0-9a-f]+) to (0x[0-9a-f]+)", re.MULTILINE)
_IN_WORDS = {
    "void": "nothing",
    "i1": "a _Bool",
    "i8": "a char",
    "i8 signed": "a signed char",
    "i16": "an unsigned short",
    "i16 signed": "a short",
    "i32": "an int or a pointer",
    "i64": "a 64-bit integer",
    "float": "a float",
    "double": "a double",
    "sret": "a place for a large result",
}


class _Signature(NamedTuple):
    result: str | None  # None for a call that does not use it
    arguments: tuple[str, ...]
    variadic: bool
    needed: int = 0  # how many arguments a definition reads


def wrong_calls(sources: Sources) -> tuple[Fault, ...]:
    modules = [llvm_ir(file.unit) for file in sources.files]
    per_file = [dict(_signatures(module, "define")) for module in modules]
    defined = {name: each for file in per_file for name, each in file.items()}
    library = _maths_functions(sources, modules, defined)
    calls: list[tuple[_Signature, Mapping[str, _Signature]]] = []
    units = []
    for file, module, own in zip(sources.files, modules, per_file, strict=True):
        edited = _reporting_calls(module, library | defined | own, calls)
        units.append(file.unit if edited == module else EditedUnit.of(file.unit, edited, is_llvm_ir=True))
    if not calls:
        return ()
    trial = sanitizers.run_with_runtime(sources.workload, "calls", [*units, *sources.assembly])
    assert trial.result and trial.program
    for number, site, address in _REPORT.findall(trial.result.stdout):
        name, (call, known) = trial.program.function_at(int(address, 16)), calls[int(number)]
        # Static functions of several files may have this name, and the call may have reached any of them.
        candidates = [file[name] for file in (library, *per_file) if name in file]
        if candidates and all(_mismatch(call, candidate) for candidate in candidates):
            message = f"a call with a wrong prototype: {name} {_mismatch(call, known[name])}"
            where = next(iter(trial.program.user_frames([int(site, 16) - 2])), None)
            return (Fault("the check of calls", message, where),)
    return ()


def _passed_as(text: str) -> str:
    """A pointer and an int travel alike, and narrow integers differ in how they are extended."""
    found = _TYPE.search(text)
    kind = "sret" if "sret(" in text else found[0] if found else ""
    is_signed = "signext" in text and kind in ("i8", "i16")
    return re.sub(r"\bptr\b", "i32", kind) + " signed" * is_signed


def _arguments(text: str) -> list[str]:
    return [argument.strip() for argument in _ARGUMENT.findall(text) if argument.strip() not in ("", "...")]


def _signatures(module: str, keyword: str) -> Iterator[tuple[str, _Signature]]:
    for kind, result, name, parameters, body in _FUNCTION.findall(module):
        if kind == keyword:
            each = _arguments(parameters)
            # At -O0 a scalar parameter has a home in the frame. One that nothing else mentions is unused.
            read = [n for n, text in enumerate(each, 1) if body.count(f" {text.split()[-1]}.addr,") != 2]
            passed = tuple(map(_passed_as, each))
            yield (
                name,
                _Signature(_passed_as(result), passed, parameters.endswith("..."), max(read, default=0)),
            )


def _maths_functions(
    sources: Sources, modules: list[str], defined: Mapping[str, _Signature]
) -> dict[str, _Signature]:
    """The true signatures of the functions of math.h that the program calls."""
    names = {name for module in modules for name, _ in _signatures(module, "declare")} - defined.keys()
    if not (names := {name for name in names if name.isidentifier()}):
        return {}
    with tools.workspace() as folder:
        probe = folder / "probe.c"
        unit: Unit = replace(sources.files[0].unit, source=str(probe), flags=sources.recipe.options)
        probe.write_text("#include <math.h>\n")
        names &= set(
            re.findall(r"^(?:float|double|long|int)[\w ]* (\w+)\(", translated(unit, "-E"), re.MULTILINE)
        )
        if not names:
            return {}
        probe.write_text(f"#include <math.h>\nvoid *used[] = {{{', '.join(names)}}};\n")
        return dict(_signatures(llvm_ir(unit), "declare"))


def _reporting_calls(
    module: str, known: Mapping[str, _Signature], calls: list[tuple[_Signature, Mapping[str, _Signature]]]
) -> str:
    """Reports each indirect call and each direct one that does not fit. It appends them to `calls`."""

    def edit(found: re.Match[str]) -> str:
        rest = module[found.end() : module.find("\n}\n", found.end())]
        is_used = found["value"] and re.search(rf"{re.escape(found['value'])}(?![\w.])", rest)
        arguments = tuple(map(_passed_as, _arguments(found["arguments"])))
        call = _Signature(
            _passed_as(found["result"]) if is_used else None, arguments, found["fixed"] is not None
        )
        definition = known.get(found["callee"][1:])
        if found["callee"][0] == "@" and not (definition and _mismatch(call, definition)):
            return found[0]
        calls.append((call, known))
        report = f"call void @__pulp_sim_call(i32 {len(calls) - 1}, ptr {found['callee']}){found['line']}"
        return f"  {report}\n{found[0]}"

    edited = _CALL.sub(edit, module)
    return edited if edited == module else f"{edited}\ndeclare void @__pulp_sim_call(i32, ptr)\n"


def _mismatch(call: _Signature, definition: _Signature) -> str | None:
    """Arguments that the function never reads and a result that the caller drops do no harm."""

    def words(kind: str | None) -> str:
        return _IN_WORDS.get(kind or "", "a struct or another type")

    for number, (passed, taken) in enumerate(zip(call.arguments, definition.arguments, strict=False), 1):
        if passed != taken:
            return f"takes {words(taken)} as argument {number}, and is passed {words(passed)}"
    if len(call.arguments) < definition.needed:
        return f"reads argument {definition.needed}, and the call passes only {len(call.arguments)}"
    if call.result not in (None, definition.result):
        return f"returns {words(definition.result)}, and the caller expects {words(call.result)}"
    if call.variadic != definition.variadic and {"float", "double", "i64"}.intersection(call.arguments):
        return "and the call disagree on whether its arguments are variable"
    return None
