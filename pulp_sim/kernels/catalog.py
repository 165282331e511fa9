"""The operators that a command knows: the built-in ones, and those of the user's --ops files."""

import functools
import sys
import types
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pulp_sim.kernels.kernel import Kernel, Origin
from pulp_sim.ops.op import Op
from pulp_sim.ops.registry import all_ops
from pulp_sim.support import loading
from pulp_sim.support.blame import mistake
from pulp_sim.support.errors import Error, unknown
from pulp_sim.support.files import StrPath, read_limited
from pulp_sim.support.text import short_path

SIZE_LIMIT = 16 << 20


class Catalog:
    """Making one runs the files."""

    def __init__(self, files: Sequence[StrPath] = ()) -> None:
        self.files = tuple(dict.fromkeys(str(Path(file).absolute()) for file in files))
        self.own: dict[str, Op] = {}
        self.kernels: dict[str, Kernel] = {}  # by variable
        for file in self.files:
            self._take(file, _top_level(file, self.own))

    def _take(self, file: str, names: dict[str, Any]) -> None:
        found = {
            f"{name}[{position}]" if isinstance(value, list | tuple) else name: each
            for name, value in names.items()
            for position, each in enumerate(value if isinstance(value, list | tuple) else [value])
            if isinstance(each, Op | Kernel)
        }
        if not found:
            raise Error(f"{short_path(file)} has no Op and no Kernel at its top level")
        for name, each in found.items():
            op = each if isinstance(each, Op) else each.op
            if op is not all_ops().get(op.name) and self.own.setdefault(op.name, op) is not op:
                raise Error(f"{short_path(file)} defines a second operator called {op.name}")
            if isinstance(each, Kernel) and each not in self.kernels.values():
                self.kernels[f"{Path(file).stem}.{name}" if name in self.kernels else name] = each

    @property
    def ops(self) -> dict[str, Op]:
        return all_ops() | self.own

    def find(self, name: str) -> Op:
        if name not in self.ops:
            raise Error(unknown("operator", name, self.ops))
        return self.ops[name]

    def kernels_of(self, op: Op) -> list[Kernel]:
        """Those that the files bind to it, or else the one that has its own interface, and no sources yet."""
        bound = {name: kernel for name, kernel in self.kernels.items() if kernel.op is op}
        return [
            kernel.changed(origin=Origin(self.files, name), title=name if len(bound) > 1 else None)
            for name, kernel in bound.items()
        ] or [self._unbound(op)]

    def _unbound(self, op: Op) -> Kernel:
        if op.name not in self.own:
            return Kernel(op)
        with loading.running(Path(), {}):
            return Kernel(op).changed(origin=Origin(self.files, None))


@functools.cache
def catalog_of_files(files: tuple[str, ...]) -> Catalog:
    """Each file runs once, however many cases name it."""
    return Catalog(files)


def _top_level(file: str, earlier: dict[str, Op]) -> dict[str, Any]:
    """It is in no module that could be imported, so a worker is sent its functions whole."""
    source, folder = read_limited(file, SIZE_LIMIT), Path(file).parent
    module = types.ModuleType(f"pulp_sim_ops_{Path(file).stem}")
    module.__file__ = file
    sys.path.insert(0, str(folder))
    sys.modules[module.__name__] = module  # while it runs, for dataclasses
    try:
        with loading.running(folder, vars(module), earlier.values()):
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise mistake(short_path(file), None, error) from None
    finally:
        del sys.modules[module.__name__]
    return vars(module)
