"""Object files, archives and programs that were compiled apart.

Each is a usual ELF with a ZIP file appended, which other tools pass over. That of an object says what it was
made from, so that the plain build can compile it again. That of a program holds its objects.
"""

import contextlib
import hashlib
import io
import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pulp_sim.build.architecture import Architecture
from pulp_sim.build.compiler import find_compiler
from pulp_sim.build.dependencies import content_of
from pulp_sim.build.harmless import is_harmless_flag
from pulp_sim.build.objects import Object, Origin, Unit, compile_all
from pulp_sim.build.symbols import Definition, undefined
from pulp_sim.support import cache
from pulp_sim.support.errors import Error
from pulp_sim.support.files import read_limited

FORMAT = 1
SUFFIXES = ".o", ".obj", ".a"
SIZE_LIMIT = 256 << 20
_RECORD = "pulp-sim.json"
_ARCHIVE, _HEADER_SIZE, _SIZE_FIELD = b"!<arch>\n", 60, slice(48, 58)


def digest_of(paths: Sequence[str]) -> str:
    return hashlib.sha256(b"\0".join(content_of(path) or b"" for path in paths)).hexdigest()


def _appended(elf: bytes, files: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(whole := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as trailer:
        for name, content in files.items():
            trailer.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    return elf + whole.getvalue()


def object_file(unit: Unit, built: Object) -> bytes:
    record = {
        "format": FORMAT,
        "inputs": built.inputs,
        "digest": digest_of(built.inputs),
        "flags": unit.flags,
        "needs": sorted(undefined(built.code, weak=False)),
        "functions": list(built.functions),
        "definitions": built.definitions,
        "diagnostics": built.diagnostics,
    }
    return _appended(built.code, {_RECORD: json.dumps(record).encode()})


def program_file(elf: bytes, objects: Sequence[Object]) -> bytes:
    return _appended(elf, {f"{number}.o": built.code for number, built in enumerate(objects)})


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except Exception:  # a damaged file can make the parsers raise anything
        raise Error(f"{name} is damaged, or was not made by the compiler of `pulp-sim toolchain`") from None


def _object(content: bytes, path: str, *, is_member: bool = False) -> Object:
    if not content.startswith(b"\x7fELF"):
        raise ValueError(path)
    record = json.loads(zipfile.ZipFile(io.BytesIO(content)).read(_RECORD))
    if record["format"] > FORMAT:
        raise Error(
            f"{path} has format {record['format']}, and this pulp-sim reads up to {FORMAT}; upgrade pulp-sim"
        )
    inputs, flags, needs = (tuple(map(str, record[key])) for key in ("inputs", "flags", "needs"))
    defined = {name: Definition((a, b), at) for name, ((a, b), at) in record["definitions"].items()}
    functions, origin = dict.fromkeys(record["functions"], ""), Origin(inputs, record["digest"], flags, needs)
    return Object(
        cache.key(content), content, functions, record["diagnostics"], (path,), defined, origin, is_member
    )


def _members(archive: bytes) -> Iterator[bytes]:
    """Without the tables of symbols and of long names."""
    start = len(_ARCHIVE)
    while header := archive[start : start + _HEADER_SIZE]:
        end = start + _HEADER_SIZE + abs(int(header[_SIZE_FIELD]))
        if not header.startswith((b"/ ", b"// ", b"/SYM64/")):
            yield archive[start + _HEADER_SIZE : end]
        start = end + end % 2


def objects_in(path: str) -> list[Object]:
    """Those of an object file or an archive, or those that a program was linked from if it says."""
    content = read_limited(path, SIZE_LIMIT)
    if content.startswith(b"!<thin>"):
        raise Error(f"{path} is a thin archive, which does not hold its objects; make it without ar's T")
    with _reading(path):
        if content.startswith(_ARCHIVE):
            return [_object(member, path, is_member=True) for member in _members(content)]
        if Path(path).suffix in SUFFIXES:
            return [_object(content, path)]
    with contextlib.suppress(Exception):  # a program runs without them too
        trailer = zipfile.ZipFile(io.BytesIO(content))
        if sum(each.file_size for each in trailer.infolist()) <= SIZE_LIMIT:
            return [_object(trailer.read(name), path) for name in trailer.namelist()]
    return []


def unit_of(built: Object) -> Unit | None:
    """What it was compiled from, unless that has changed or gone."""
    if not built.origin or digest_of(built.origin.inputs) != built.origin.digest:
        return None
    return Unit(built.origin.inputs[0], find_compiler("clang"), built.origin.flags)


def without_passes(objects: Sequence[Object]) -> list[Object]:
    """Each compiled again if it can be. A stranger's object file must not make the compiler run anything."""
    units = {
        built.key: replace(unit, flags=tuple(filter(is_harmless_flag, unit.flags))).without_passes()
        for built in objects
        if (unit := unit_of(built)) and unit.has_passes
    }
    distinct = list(dict.fromkeys(units.values()))
    again = dict(zip(distinct, compile_all(distinct), strict=True))
    return [
        replace(again[units[built.key]], is_member=built.is_member) if built.key in units else built
        for built in objects
    ]


def architecture_of(objects: Sequence[Object]) -> Architecture:
    """Standard code may be linked with PULP's."""
    each = [Architecture.of(built.origin.flags) for built in objects if built.origin]
    return max(each, key=lambda architecture: architecture.is_pulp, default=Architecture.of(()))
