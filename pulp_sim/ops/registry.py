"""The operators. Each module here that defines OPS adds them; nothing else needs to know."""

import functools
import importlib
import pkgutil
from collections.abc import Iterable
from pathlib import Path

from pulp_sim.ops.op import Op
from pulp_sim.support import loading
from pulp_sim.support.errors import Error, unknown


@functools.cache
def all_ops() -> dict[str, Op]:
    found = pkgutil.iter_modules([str(Path(__file__).parent)], f"{__package__}.")
    modules = (importlib.import_module(module.name) for module in found)
    return {op.name: op for module in modules for op in getattr(module, "OPS", ())}


def find_op(op: Op | str) -> Op:
    if isinstance(op, Op):
        return op
    own = (
        [each for each in (*file.names.values(), *file.earlier) if isinstance(each, Op)]
        if (file := loading.current.get())
        else []
    )
    if found := next((each for each in own if each.name == op), None):
        return found
    if not isinstance(op, str) or op not in all_ops():
        raise Error(unknown("operator", str(op), all_ops()))
    return all_ops()[op]


def assignments(words: Iterable[str]) -> dict[str, str]:
    """From NAME=VALUE words."""
    given: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals or not name:
            raise Error(f"{word!r} is not of the form NAME=VALUE")
        if name in given:
            raise Error(f"{name} is given twice")
        given[name] = value
    return given
