"""The binding of a user's sources that have the same functions and structs as our own kernels."""

from collections.abc import Mapping, Sequence

from pulp_sim.elf.program import Program
from pulp_sim.elf.types import Pointer
from pulp_sim.kernels.bindings.built_in import BuiltIn
from pulp_sim.kernels.bindings.switches import layer_switches
from pulp_sim.model.arguments import Call, Interface, Out
from pulp_sim.model.case import Params
from pulp_sim.support.text import plural


class LayerInterface(BuiltIn):
    """A function may have the name of one of ours and mean something else, so its arguments are checked."""

    is_assumed = True

    def switches(self, step: str, params: Params) -> Mapping[str, Sequence[int]]:
        return layer_switches(step, params)

    def why_unsuited(self, program: Program, call: Call) -> str | None:
        address = program.image.addresses[call.function]
        if not (signature := program.signature(address)) or signature.variadic:
            return None
        names = ", ".join(name for name, _ in signature.parameters)
        if len(signature.parameters) != len(call.args):
            return (
                f"{call.function}({names}) does not take the operator's {plural(len(call.args), 'argument')}"
            )
        for (name, kind), value in zip(signature.parameters, call.args, strict=True):
            if isinstance(kind, Pointer) == isinstance(value, int | float):
                return f"{call.function}({names}) does not take this operator's argument as {name}"
            if isinstance(value, Out) and isinstance(kind, Pointer) and kind.read_only:
                return f"{call.function}({names}) cannot write this operator's output through {name}"
            if isinstance(value, Interface) and isinstance(kind, Pointer) and kind.target is None:
                structs = [each for each in program.structs_pointed_to(address) if "args" in each]
                if structs and structs[0] != value.name:
                    return f"{call.function} takes struct {structs[0]}, not {value.name}"
        return None
