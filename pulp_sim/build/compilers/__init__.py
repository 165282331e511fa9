"""Each compiler's quirks, as data. Other code reads `Compiler.quirks`, and does not ask which it has."""

from pulp_sim.build.compilers.clang import CLANG
from pulp_sim.build.compilers.gcc import GCC, PULP_GCC
from pulp_sim.build.compilers.quirks import PassSearch, Quirks, Since

__all__ = ["CLANG", "GCC", "PULP_GCC", "PassSearch", "Quirks", "Since"]
