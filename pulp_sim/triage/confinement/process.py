"""Starts the process that confines itself, and reads how it ended."""

import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from pulp_sim.build import host, tools
from pulp_sim.support import cache
from pulp_sim.support.errors import BuildError

SECONDS = 10
MEMORY_LIMIT = 1 << 30
OUTPUT_LIMIT = 32 << 20

_STARTER = f"""
import ctypes, sys
with open(sys.argv[2], "rb") as file:
    library = file.read()
ctypes.CDLL(sys.argv[1]).launch(library, {SECONDS}, *map(ctypes.c_ulong, ({MEMORY_LIMIT}, {OUTPUT_LIMIT})))
"""


class Unavailable(Exception):
    """The program has no result on this machine. The message says why."""


class Ending(NamedTuple):
    succeeded: bool
    printed: str


def run_confined(library: bytes) -> Ending | None:
    """Calls `main` of a shared library. None if it needs symbols that this machine lacks."""
    with tools.workspace() as folder, tempfile.TemporaryFile(dir=folder) as output:
        (folder / "launcher.so").write_bytes(_launcher())
        (folder / "program.so").write_bytes(library)
        try:
            status = subprocess.run(
                [sys.executable, "-I", "-S", "-c", _STARTER, folder / "launcher.so", folder / "program.so"],
                cwd=folder,
                env={},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=SECONDS,
            ).returncode
        except subprocess.TimeoutExpired:
            status = -signal.SIGKILL
        output.seek(0)
        text = output.read(OUTPUT_LIMIT).decode(errors="replace")
    stage, _, printed = text.partition("\n")
    if stage == "unlinked":
        return None
    if stage != "started":
        reason = text.strip().rpartition("\n")[2] or "its process did not start"
        raise Unavailable(f"it cannot be confined here ({reason:.200})")
    if status == -signal.SIGSYS:
        raise Unavailable("it was stopped at a system call, since it may only compute and print")
    return Ending(status == 0, printed)


def _launcher() -> bytes:
    files = sorted(Path(__file__).parent.glob("*.[ch]"))
    sources = [path for path in files if path.suffix == ".c"]
    key = cache.key("launcher", tools.identity(tools.zig()), *(path.read_bytes() for path in files))
    try:
        return cache.remember(key, lambda: host.shared_library(sources, ["-std=c11", "-O1"]))
    except BuildError:
        raise Unavailable("it cannot be confined here (the launcher does not build)") from None
