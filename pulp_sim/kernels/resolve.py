"""From what the user asked for to kernels that each call functions which the sources have."""

import contextlib
import fnmatch
import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from pulp_sim.build.sources import Build
from pulp_sim.kernels.bindings.layer import in_16_bits
from pulp_sim.kernels.bindings.library import entry_points_of
from pulp_sim.kernels.kernel import Kernel
from pulp_sim.kernels.signature import example_call
from pulp_sim.model.case import Params
from pulp_sim.model.elements import HALVES
from pulp_sim.ops.op import Op
from pulp_sim.ops.param import parts_of
from pulp_sim.sim.run.driver import Programs
from pulp_sim.support.errors import Error, unknown


def resolved(
    kernels: Sequence[Kernel],
    cores: int,
    given: Mapping[str, Any],
    step: str | None,
    *,
    keeps_absent: bool = False,
) -> list[Kernel]:
    """A glob in `entry` gives a kernel for each match, and a library's function stands in for a usual one.

    Of several operators, those for which the sources have nothing are left out, unless that is all of them.
    """
    functions_of: Callable[[Build], Collection[str]] = functools.cache(
        lambda build: Programs(build, cores).functions
    )
    found, absent = list[Kernel](), list[Kernel]()
    for kernel in kernels:
        kernel.op.step_names(step)
        if kernel.entry:
            found += _matches(kernel, functions_of(kernel.build), given)
        elif not kernel.bindings.is_assumed:
            found.append(kernel)
        elif present := present_in(kernel, functions_of(kernel.build), given, step):
            found += present
        else:
            (found if keeps_absent else absent).append(kernel)
    return [kernel for kernel in found if kernel.steps(step)] or found or absent


def _is_wanted(function: str, given: Mapping[str, Any]) -> bool:
    """Whether its name goes with the types that were asked for."""
    types = [each for part in parts_of(given.get("dtype", ())) for each in str(part).split("..")]
    return not types or any((each in HALVES) == ("fp16" in function) for each in types)


def _matches(kernel: Kernel, functions: Collection[str], given: Mapping[str, Any]) -> list[Kernel]:
    assert kernel.entry
    if not set(kernel.entry) & set("*?["):
        return [kernel]
    if not (names := fnmatch.filter(sorted(functions), kernel.entry)):
        raise Error(f"no function matches --entry: {unknown('function', kernel.entry, functions)}")
    return [
        kernel.changed(entry=name) for name in [name for name in names if _is_wanted(name, given)] or names
    ]


@functools.cache
def usual_functions(op: Op, step: str) -> set[str]:
    """The names by which the operator's own interface calls a step, in any type."""
    ways = [{param.name: value} for param in op.params if not param.built_in for value in param.choices]
    # Both 16-bit types have the same names, and numpy takes most of a second to learn this one.
    ways = [way for way in ways if way != {"dtype": "bfloat16"}]
    names = set()
    for values in {}, *(way for way in ways if isinstance(next(iter(way.values())), str)):
        with contextlib.suppress(Error):
            names.add(example_call(Kernel(op), step, op.parse(values)).function)
    return names


def present_in(
    kernel: Kernel, functions: Collection[str], given: Mapping[str, Any], step: str | None
) -> list[Kernel]:
    """The kernel, if the functions have its usual entry points, and those of a library that stand in."""
    steps = kernel.steps(step)
    covered = {
        (each, "fp16" in name)
        for each in steps
        for name in usual_functions(kernel.op, each)
        if name in functions
    }
    others = [
        kernel.changed(entry=name)
        for each, name in _library_functions(kernel.op, functions)
        if each in steps and (each, "fp16" in name) not in covered and _is_wanted(name, given)
    ]
    own = kernel.changed(only_steps=tuple(each for each, _ in covered)) if others else kernel
    return [own] * bool(covered) + others


def _library_functions(op: Op, functions: Collection[str]) -> Iterator[tuple[str, str]]:
    for entry in entry_points_of(op):
        if not entry.is_alternative:
            names = dict.fromkeys((entry.name, in_16_bits(entry.name)))
            yield from ((entry.step, name) for name in names if name in functions)


def is_usual(kernel: Kernel, step: str, params: Params | None = None) -> bool:
    """Whether it names the function that the operator's own interface would call anyway, as an audit does."""
    if not (kernel.entry and kernel.op.is_built_in):
        return False
    return example_call(Kernel(kernel.op), step, params or kernel.op.parse({})).function == kernel.entry
