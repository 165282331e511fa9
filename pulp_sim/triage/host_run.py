"""Builds and runs the program on this machine, for a result that does not depend on the emulator."""

import re
from pathlib import Path
from typing import NamedTuple

from pulp_sim.build import flags, host
from pulp_sim.sim.run.driver import failure_pattern
from pulp_sim.support.errors import BuildError
from pulp_sim.support.files import TOOLCHAIN
from pulp_sim.triage.confinement import run_confined
from pulp_sim.triage.trials import App

_LONG = re.compile(rb"(?<!long )\blong\b(?! long)|\b(size_t|u?intptr_t)\b|\d[uU]?[lL]\b")
_LANGUAGE_FLAG = re.compile(r"-f(no-)?((un)?signed-char|short-enums|common|wrapv)")


class HostRun(NamedTuple):
    passes: bool  # by its exit status, and by the lines that report a failure
    printed: str | None = None  # if it passes

    def is_right(self, app: App) -> bool | None:
        """Another printout proves nothing, since the host has other addresses and another C library."""
        differs = app.expected and self.printed is not None and app.expected.difference(self.printed)
        return None if differs else self.passes


def run_on_host(app: App) -> HostRun | None:
    """None if the source is not portable. Raises Unavailable if it cannot run in confinement."""
    # A plain char is unsigned on RISC-V, unless the user's flags say otherwise.
    options = ["-O0", "-funsigned-char", "-ffp-contract=off", f"-DNUM_CORES={app.target.cores}"]
    options += ["-include", str(TOOLCHAIN / "include" / "pulp_sim" / "prelude.h")]  # for v2s and the like
    options += ["-D_Thread_local=", "-D__thread="]  # the launcher has one thread, and no storage for more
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
    if (ending := run_confined(library)) is None:
        return None
    marks = failure_pattern(app.fail_on)
    if ending.succeeded and not (marks and any(map(marks.search, ending.printed.splitlines()))):
        return HostRun(True, ending.printed)
    # A long has 64 bits on the host, which may be the only reason for this failure.
    uses_long = any(_LONG.search(Path(source).read_bytes()) for source in app.build.sources)
    return None if uses_long else HostRun(False)
