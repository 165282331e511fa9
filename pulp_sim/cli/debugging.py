"""--gdb and --trace, which `run` and `replay` share."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from pulp_sim.report.terminal import GuestOutput, note
from pulp_sim.support.errors import Error
from pulp_sim.support.files import own_folder, write_atomically
from pulp_sim.support.text import short_path

if TYPE_CHECKING:
    from pulp_sim.findings.result import Result
    from pulp_sim.sim.debugger.control import Debugger

REHEARSAL_LIMIT = 50_000_000  # instructions


def trace_of(
    function: str | None, output: GuestOutput, *, as_json: bool
) -> tuple[str, Callable[[str], None]] | None:
    def write(lines: str) -> None:
        if as_json:
            sys.stderr.write(lines)
        else:
            output.write(lines.encode(errors="backslashreplace"))

    return (function, write) if function else None


def debugger_of(port: int, engine: str, elf: bytes, rehearsal: "Result", calls: int = 1) -> "Debugger":
    from pulp_sim.sim.debugger.connection import HOST, Connection
    from pulp_sim.sim.debugger.control import Debugger

    if engine == "unicorn":
        raise Error("--gdb needs the native engine; leave --engine at auto")
    write_atomically(path := own_folder().absolute() / "gdb.elf", elf, is_named=False)
    connection = Connection(port)
    address = f"{HOST}:{connection.port}"
    note(f"waiting for GDB on {address}: gdb-multiarch {short_path(path)} -ex 'target remote {address}'")
    return Debugger(connection, str(path), rehearsal, calls, note)
