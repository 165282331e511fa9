"""The binding of our own kernels."""

from typing import Any

from pulp_sim.kernels.bindings.declaration import all_declarations
from pulp_sim.kernels.bindings.layer import call_in_16_bits, in_16_bits
from pulp_sim.kernels.bindings.protocol import Bindings
from pulp_sim.model.arguments import Call
from pulp_sim.model.case import Params
from pulp_sim.model.elements import HALVES
from pulp_sim.ops.op import Op
from pulp_sim.support.errors import Unsupported


class BuiltIn(Bindings):
    def __init__(self, op: Op, entry: str | None) -> None:
        self.calls, self.entry = all_declarations()[op.name].calls, entry

    def call(self, step: str, params: Params, tensors: Any) -> Call:
        call = self.calls[step](params, tensors)
        if params.dtype in HALVES:
            return call_in_16_bits(call, self.entry or in_16_bits(call.function))
        if not self.entry:
            return call
        if "fp16" in self.entry:
            raise Unsupported(f"{self.entry} is for 16-bit floats")
        return Call(self.entry, *call.args, team=call.team)
