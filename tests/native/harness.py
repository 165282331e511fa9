"""Builds a C test harness for the host, together with the product's C files that it includes."""

import ctypes
from pathlib import Path

from pulp_sim.build.host import shared_library
from pulp_sim.support.files import NATIVE


def load_harness(name, folder):
    flags = ["-std=c11", "-O1", "-Wall", "-Wextra", "-Werror", f"-I{NATIVE}"]
    (folder / "harness.so").write_bytes(shared_library([Path(__file__).with_name(name)], flags))
    return ctypes.CDLL(str(folder / "harness.so"))
