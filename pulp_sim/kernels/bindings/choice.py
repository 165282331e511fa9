"""Picks the kind of binding for a kernel. Nothing else tells the kinds apart."""

from collections.abc import Mapping

from pulp_sim.kernels.bindings.built_in import BuiltIn
from pulp_sim.kernels.bindings.layer_interface import LayerInterface
from pulp_sim.kernels.bindings.library import LibraryFunction, entry_points_of
from pulp_sim.kernels.bindings.own import Own
from pulp_sim.kernels.bindings.protocol import Bindings
from pulp_sim.ops.op import Op
from pulp_sim.ops.step import Binding


def bindings_for(op: Op, own: Mapping[str, Binding], entry: str | None, *, has_sources: bool) -> Bindings:
    if own or not op.is_built_in:
        return Own(own or {name: step.call for name, step in op.steps.items() if step.call}, entry)
    if not has_sources:
        return BuiltIn(op, entry)
    if entry and (known := [each for each in entry_points_of(op) if each.matches(entry)]):
        return LibraryFunction(op, entry, known)
    return LayerInterface(op, entry)
