"""Which operator a function computes, judged by its name. Its arguments have to confirm that later."""

import functools
import re
from collections.abc import Iterable

from pulp_sim.bindings.trainlib import ENTRY_POINTS
from pulp_sim.ops.op import Op
from pulp_sim.ops.registry import all_ops
from pulp_sim.testing.resolve import usual_functions

_MATMUL = re.compile(r"(mm|matmul)(_\w+)?")


@functools.cache
def _usual() -> dict[str, tuple[Op, str]]:
    ops: Iterable[Op] = all_ops().values()
    return {name: (op, step) for op in ops for step in op.steps for name in usual_functions(op, step)}


def operator_of(function: str) -> tuple[Op, tuple[str, ...]] | None:
    """The operator, and the steps that the function computes."""
    if entries := [entry for entry in ENTRY_POINTS if entry.matches(function)]:
        return all_ops()[entries[0].op], tuple(entry.step for entry in entries)
    if function in _usual():
        return _usual()[function][0], (_usual()[function][1],)
    return (
        (all_ops()["matmul"], ("forward",))
        if _MATMUL.fullmatch(function) and "tiled" not in function
        else None
    )
