"""The program built for this machine: a witness that does not depend on Unicorn."""

import re
import sys
from pathlib import Path

from pulp_sim.build import flags, host, tools
from pulp_sim.support.errors import BuildError
from pulp_sim.triage.trials import App

_SECONDS = 10
_LONG = re.compile(rb"(?<!long )\blong\b(?! long)|\b(size_t|u?intptr_t)\b|\d[uU]?[lL]\b")
# A process of its own, because the program may crash. libgcc has the routines for complex numbers.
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
    print("pulp-sim: not portable")
    sys.exit()
name = ffi.new("char[]", b"app")
ffi.dlopen(None).exit(program.main(1, ffi.new("char *[]", [name, ffi.NULL])))
"""


def is_right_on_host(app: App, failed_by_output: bool) -> bool | None:
    """None if the source is not portable, or its verdict is not in its exit status."""
    if failed_by_output:
        return None
    options = ["-O0", "-funsigned-char", "-ffp-contract=off", f"-DNUM_CORES={app.target.cores}"]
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
        (folder / "program.so").write_bytes(library)
        try:
            printed = tools.run(
                [sys.executable, "-c", _RUNNER, folder / "program.so"], cwd=folder, seconds=_SECONDS
            )
        except BuildError:
            # A long has 64 bits here, which may well be what is wrong.
            return (
                None
                if any(_LONG.search(Path(source).read_bytes()) for source in app.build.sources)
                else False
            )
    return None if "pulp-sim: not portable" in printed else True
