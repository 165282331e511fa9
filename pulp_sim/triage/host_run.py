"""Builds and runs the program on this machine, for a result that does not depend on the emulator."""

import re
import sys
from pathlib import Path

from pulp_sim.build import flags, host, tools
from pulp_sim.support.errors import BuildError
from pulp_sim.support.files import TOOLCHAIN
from pulp_sim.triage.trials import App

_SECONDS = 10
_LONG = re.compile(rb"(?<!long )\blong\b(?! long)|\b(size_t|u?intptr_t)\b|\d[uU]?[lL]\b")
_LANGUAGE_FLAG = re.compile(r"-f(no-)?((un)?signed-char|short-enums|common|wrapv)")
# The program may crash, so it gets a process of its own. libgcc has the routines for complex numbers.
_RUNNER = """
import cffi, contextlib, sys
ffi = cffi.FFI()
ffi.cdef("int main(int, char **); void exit(int);")
for name in ("libm.so.6", "libgcc_s.so.1"):
    with contextlib.suppress(OSError):
        globals()[name] = ffi.dlopen(name, ffi.RTLD_GLOBAL)
try:
    program = ffi.dlopen(sys.argv[1], ffi.RTLD_NOW)
except OSError:
    sys.exit()
open(sys.argv[2], "w").close()
name = ffi.new("char[]", b"app")
ffi.dlopen(None).exit(program.main(1, ffi.new("char *[]", [name, ffi.NULL])))
"""


def is_right_on_host(app: App, failed_by_output: bool) -> bool | None:
    """None if the source is not portable, or if its exit status does not say whether it is right."""
    if failed_by_output:
        return None
    # A plain char is unsigned on RISC-V, unless the user's flags say otherwise.
    options = ["-O0", "-funsigned-char", "-ffp-contract=off", f"-DNUM_CORES={app.target.cores}"]
    options += ["-include", str(TOOLCHAIN / "include" / "pulp_sim" / "prelude.h")]  # for v2s and the like
    options += filter(_LANGUAGE_FLAG.fullmatch, app.build.flags)
    options += [
        "-Werror=pointer-to-int-cast",
        "-Werror=int-to-pointer-cast",
        "-Wno-error=implicit-function-declaration",
    ]
    try:
        library = host.shared_library(
            app.build.sources, [*options, *filter(flags.is_preprocessing, app.build.flags)]
        )
    except BuildError:
        return None
    with tools.workspace() as folder:
        program, loaded = folder / "program.so", folder / "loaded"
        program.write_bytes(library)
        try:
            tools.run([sys.executable, "-c", _RUNNER, program, loaded], cwd=folder, seconds=_SECONDS)
        except BuildError:
            # A long has 64 bits on the host, which may be the only reason for this failure.
            uses_long = any(_LONG.search(Path(source).read_bytes()) for source in app.build.sources)
            return None if uses_long or not loaded.exists() else False
        return True if loaded.exists() else None
