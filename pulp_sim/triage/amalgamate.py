"""A subject as one C file that checks itself."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pulp_sim.arguments import Buffer, Spare, Struct
from pulp_sim.build import Build, flags
from pulp_sim.build.objects import Object
from pulp_sim.elf import Program
from pulp_sim.errors import Error
from pulp_sim.golden import Golden
from pulp_sim.triage.subject import SavedCase

_COMMENT_OR_STRING = re.compile(r'"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\'|/\*.*?\*/|//[^\n]*', re.DOTALL)
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)[">].*$', re.MULTILINE)
_STATIC = re.compile(r"^static\b[^;={(\[]*?(\w+)\s*[(\[=;]", re.MULTILINE)
_OPAQUE = """#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif
"""


def one_file(build: Build, objects: Sequence[Object], cores: int, program: Program) -> str:
    """The sources that the program uses, with the user's headers and macros, and without comments."""
    used = [o for o in objects if not o.functions or o.functions.keys() & program.image.addresses.keys()]
    if any(not built.inputs[0].lower().endswith(".c") for built in used):
        raise Error("only C can be reduced, and the sources include assembly")
    texts = [_read(built.inputs[0]) for built in used]
    clashing = [
        name
        for name, count in Counter(n for t in texts for n in set(_STATIC.findall(t))).items()
        if count > 1
    ]
    seen: set[str] = set()
    parts = []
    for number, (built, text) in enumerate(zip(used, texts, strict=True)):
        for name in set(clashing) & set(_STATIC.findall(text)):
            text = re.sub(rf"(?<![.>\w]){name}\b", f"{name}_{number}", text)
        parts.append(
            _with_headers(text, built.inputs[0], built.inputs[1:], flags.search_path(build.flags), seen)
        )
    macros = dict(
        flag[2:].partition("=")[::2] for flag in build.units(cores)[0].flags if flag.startswith("-D")
    )
    defines = [
        f"#define {name} {value or 1}"
        for name, value in macros.items()
        if any(name in part for part in parts)
    ]
    return "\n".join([*defines, *parts])


def _read(path: str) -> str:
    text = Path(path).read_text("utf-8-sig", "replace")
    return _COMMENT_OR_STRING.sub(lambda found: found[0] if found[0][0] in "\"'" else " ", text).replace(
        "#pragma once", ""
    )


def _with_headers(
    text: str, path: str, headers: Sequence[str], folders: Sequence[str], seen: set[str]
) -> str:
    known = {Path(header).resolve() for header in headers}

    def expand(include: re.Match[str]) -> str:
        places = (Path(folder, include[1]).resolve() for folder in (str(Path(path).parent), *folders))
        if (header := next((str(place) for place in places if place in known), None)) is None:
            return include[0]
        if header in seen:
            return ""
        seen.add(header)
        return _with_headers(_read(header), header, headers, folders, seen)

    return _INCLUDE.sub(expand, text)


def with_opaque_calls(text: str, objects: Sequence[Object], program: Program) -> str:
    """In one file the compiler sees through calls that it could not before, which may hide the fault."""
    for name in {name for built in objects for name in built.functions if name in program.image.addresses} - {
        "main"
    }:
        text = re.sub(rf"\b{re.escape(name)}(?=\s*\([^;{{}}]*\)\s*\{{)", r"OPAQUE \g<0>", text, count=1)
    return _OPAQUE + text


class Harness:
    """A main() that does in C what the rig does for a case: lay out the arguments, call, and compare."""

    def __init__(self, saved: SavedCase, program: Program) -> None:
        self._saved, self._program = saved, program
        self._lines: list[str] = []
        self._names: dict[int, str] = {}

    def text(self) -> str:
        case, rig = self._saved.case, self._saved.rig
        if rig.kernel.accumulates:
            raise Error("a case of a kernel that accumulates cannot be reduced")
        call = rig.call_for(case)
        self._near = self._program.image.addresses[call.function]
        signature = self._program.signature(self._near)
        kinds = [kind for _, kind in signature.parameters] if signature else []
        arguments = ", ".join(
            self._value(value, getattr(kind, "target", None), rig.kernel.settings)
            for value, kind in zip(call.args, kinds, strict=True)
        )
        golden = Golden.make(rig.kernel.op, step=case.step, data=case.data, seed=case.seed, **case.params)
        checks = " + ".join(f"golden_check_{name}(buffer_{name})" for name in golden.outputs)
        launch = f"pi_cl_team_fork({case.cores}, call_kernel, 0)" if call.team else "call_kernel(0)"
        return "\n".join([
            golden.header().replace("#pragma once", ""),
            *self._lines,
            f"static void call_kernel(void *unused) {{ {call.function}({arguments}); }}",
            f"static void cluster_entry(void *unused) {{ {launch}; }}",
            "int main(void) {\nstruct pi_cluster_task task;",
            "pi_cluster_send_task_to_cl(0, pi_cluster_task(&task, cluster_entry, 0));",
            f"return {checks} != 0;\n}}\n",
        ])  # fmt: skip

    def _value(self, value: Any, pointee: Any, settings: Mapping[str, Any]) -> str:
        if isinstance(value, Spare):
            return self._value(value.value, pointee, settings)
        if isinstance(value, Buffer | Struct | Mapping | list):
            if id(value) not in self._names:
                self._names[id(value)] = name = (
                    f"buffer_{value.name}" if isinstance(value, Buffer) else f"argument_{len(self._names)}"
                )
                self._lines.append(f"static {self._definition(name, value, pointee, settings)};")
            return f"(void *)&{self._names[id(value)]}"
        return float(value).hex() if isinstance(value, float) else str(value or 0)

    def _definition(self, name: str, value: Any, pointee: Any, settings: Mapping[str, Any]) -> str:
        if isinstance(value, Buffer):
            numbers = value.data.ravel().tolist() if value.has_data and value.data is not None else [0.0]
            kind, size = "double" if value.dtype == np.float64 else "float", max(1, int(np.prod(value.shape)))
            return (
                f"PI_{value.memory.upper()} {kind} {name}[{size}] = {{{', '.join(n.hex() for n in numbers)}}}"
            )
        if isinstance(value, list):
            return f"void *{name}[] = {{{', '.join(self._value(item, None, {}) for item in value)}}}"
        record = pointee if getattr(pointee, "fields", None) else self._program.record(value.name, self._near)
        given = {**(value.fields if isinstance(value, Struct) else value), **settings}
        assert record
        return f"struct {record.name} {name} = {{{', '.join(self._fields(record, given))}}}"

    def _fields(self, record: Any, given: Mapping[str, Any]) -> Iterator[str]:
        for name in filter(record.fields.__contains__, given):
            pointee = getattr(record.fields[name].type, "target", None)
            yield f".{name} = {self._value(given[name], pointee, {})}"
