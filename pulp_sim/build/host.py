"""Builds the C in native/ with the bundled compiler, and loads it through cffi."""

import contextlib
import functools
import io
import platform
import re
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pulp_sim.build import tools
from pulp_sim.support import cache, clock
from pulp_sim.support.errors import Error
from pulp_sim.support.files import NATIVE, SERVICES_HEADER, StrPath

# Built libraries by key. A fuzzing job brings these to workers, which then need no compiler.
built: dict[str, bytes] = {}
MACHINE = "*/*.c"  # all but the engines
_NATIVE_ENGINE = "engines/native/*.c"
_loading = threading.RLock()
_THIS_PROCESSOR = "-march=native" if platform.machine() == "x86_64" else "-mcpu=native"
_FLAGS = "-std=c11", "-O2", _THIS_PROCESSOR, "-ffp-contract=off", f"-I{NATIVE}"


def _once(function: Callable[..., Any]) -> Callable[..., Any]:
    """A cache that two threads cannot both miss: the types of two cffi namespaces do not mix."""
    cached = functools.cache(function)

    @functools.wraps(function)
    def locked(*args: Any) -> Any:
        with _loading:
            return cached(*args)

    return locked


def shared_library(sources: Sequence[StrPath], flags: Sequence[str]) -> bytes:
    if platform.system() != "Linux":
        raise Error("pulp-sim runs on Linux; on other systems use WSL or a container")
    # musl's headers serve for the little of libc that we call.
    machine = platform.machine()
    headers = ["include", f"libc/include/{machine}-linux-musl", "libc/include/generic-musl"]
    command = [tools.zig(), "clang", f"--target={machine}-linux-gnu", "-fPIC", "-nostdinc", *flags]
    command += [f"-isystem{tools.zig_library() / folder}" for folder in headers]
    with tools.workspace() as folder:
        jobs = [(source, folder / f"{number}.o") for number, source in enumerate(sources)]
        tools.in_parallel(lambda job: tools.run([*command, "-xc", "-c", job[0], "-o", job[1]]), jobs)
        objects = [output for _, output in jobs]
        tools.run([tools.zig(), "ld.lld", "-shared", "-Bsymbolic", "-o", folder / "library", *objects])
        return (folder / "library").read_bytes()


@_once
def ffi() -> Any:
    """One cffi namespace for the api.h of every package, parsed once for all runs."""
    read: set[Path] = set()

    def inlined(path: Path) -> str:
        text = "" if path in read else path.read_text()
        read.add(path)
        return re.sub(r'#include "(.*)"', lambda match: inlined(NATIVE / match[1]), text)

    declarations = re.sub(r"#(include|pragma).*", "", "".join(map(inlined, sorted(NATIVE.glob("*/api.h")))))

    def generate() -> str:
        import cffi

        builder: Any = cffi.FFI()
        builder.cdef(declarations)
        builder.set_source("declarations", None)
        with tools.workspace() as folder, contextlib.redirect_stdout(io.StringIO()):
            builder.emit_python_code(str(folder / "declarations.py"))
            return (folder / "declarations.py").read_text()

    namespace: dict[str, Any] = {}
    key = cache.key("cffi", declarations, tools.identity(tools.package_directory("cffi") / "__init__.py"))
    exec(cache.remember(key, generate), namespace)
    return namespace["ffi"]


def library_key(sources: str = MACHINE) -> str:
    """Changes with every file that a library is built from, and with the code that builds it."""
    read = [*sorted(NATIVE.glob(sources)), *sorted(NATIVE.rglob("*.h")), SERVICES_HEADER]
    return cache.key("host", _processor(), cache.code_version(), *(path.read_bytes() for path in read))


@_once
def load(sources: str = MACHINE, include: Path = SERVICES_HEADER.parent) -> Any:
    """Some of our C files as a library: by default the machine."""
    # Whole-library optimisation lets each checker be a file of its own at no cost in calls.
    flags = [*_FLAGS, "-flto", f"-isystem{include}"]
    return _load(library_key(sources), lambda: shared_library(sorted(NATIVE.glob(sources)), flags))


@_once
def load_interpreter(isa: str) -> Any:
    def build() -> bytes:
        from pulp_sim.isa.interpreter_cases import interpreter_cases

        cases, files = interpreter_cases(isa), sorted(NATIVE.glob(_NATIVE_ENGINE))
        return generated_library(
            [each.read_text().replace('#include "interpreter_cases.inc"', cases) for each in files]
        )

    return _load(cache.key("interpreter", generated_key(), isa), build)


def _load(key: str, build: Callable[[], bytes]) -> Any:
    if (library := cache.load(key)) is None:
        with clock.stopped(), cache.locked(key):  # processes that start together wait for the first
            if (library := cache.load(key)) is None:
                cache.store(key, library := built.get(key) or build())
    built[key] = library
    return open_cached(key)


def open_cached(key: str) -> Any:
    try:
        return ffi().dlopen(str(cache.path_of(key)))
    except OSError as error:
        raise Error(
            f"cannot load code from the cache; set PULP_SIM_CACHE to another folder ({error})"
        ) from None


@functools.cache
def _processor() -> str:
    """Our C uses all that this processor has, and a cache may be shared with other machines."""
    with Path("/proc/cpuinfo").open() as lines:
        features = next((line for line in lines if line.startswith(("flags", "Features", "isa"))), "")
    return platform.machine() + features


@functools.cache
def generated_key() -> str:
    return library_key(_NATIVE_ENGINE)


def generated_library(sources: Sequence[str], *, in_haste: bool = False) -> bytes:
    """Builds C text that runs the guest's instructions, and so must not change any float operation."""
    exact = [
        "-fno-math-errno",
        "-fno-vectorize",
        "-fno-slp-vectorize",
        "-fno-unroll-loops",
    ]
    # Arithmetic that sinks below later loads keeps its operands alive, and sums are then spilled.
    in_order = ["-mllvm", "-instcombine-code-sinking=false", "-mllvm", "-disable-machine-sink"]
    hasty = ["-O1", "-mllvm", "-fast-isel", "-Xclang", "-disable-lifetime-markers"] * in_haste
    with tools.workspace() as folder:
        paths = [folder / f"{number}.c" for number in range(len(sources))]
        for path, source in zip(paths, sources, strict=True):
            path.write_text(source)
        return shared_library(paths, [*_FLAGS, *exact, *in_order, *hasty])
