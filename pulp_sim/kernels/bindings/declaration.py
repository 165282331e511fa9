"""The C side of a built-in operator: the sources of its kernel, and how each step is called."""

import functools
import importlib
import pkgutil
from collections.abc import Sequence
from pathlib import Path

from pulp_sim.kernels.bindings import declarations
from pulp_sim.ops.step import Binding
from pulp_sim.support.files import KERNELS


class Declaration:
    """`sources` are globs in c_kernels/, and the keywords are steps."""

    def __init__(self, sources: Sequence[str], **calls: Binding) -> None:
        self._sources, self.calls = sources, calls

    def sources(self) -> list[Path]:
        return [path for each in self._sources for path in sorted(KERNELS.glob(each))]


@functools.cache
def all_declarations() -> dict[str, Declaration]:
    """By the name of the operator."""
    found = pkgutil.iter_modules(declarations.__path__, f"{declarations.__name__}.")
    modules = (importlib.import_module(module.name) for module in found)
    return {name: each for module in modules for name, each in module.DECLARATIONS.items()}
