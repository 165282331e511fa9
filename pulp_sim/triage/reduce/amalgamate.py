"""Joins several C files into one."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from pulp_sim.build import flags
from pulp_sim.build.objects import Object
from pulp_sim.build.sources import Build
from pulp_sim.elf.program import Program
from pulp_sim.support.errors import Error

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
    """Stops optimisation across calls, which one file newly allows and which may hide the fault."""
    linked = {name for built in objects for name in built.functions if name in program.image.addresses}
    return _OPAQUE + with_marked_definitions(text, linked - {"main"}, "OPAQUE")


def with_marked_definitions(text: str, functions: Iterable[str], mark: str) -> str:
    """Puts `mark`, such as an attribute, before the name in the definition of each function."""
    for name in functions:
        definition = rf"(?<![.>\w]){re.escape(name)}(?=\s*\([^;{{}}]*\)\s*\{{)"
        text = re.sub(definition, rf"{mark} \g<0>", text, count=1)
    return text
