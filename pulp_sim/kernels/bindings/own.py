"""The bindings that a user has written, in a Kernel or in the steps of an Op."""

from collections.abc import Mapping
from typing import Any

from pulp_sim.kernels.bindings.protocol import Bindings
from pulp_sim.model.arguments import Call
from pulp_sim.model.case import Params
from pulp_sim.ops.step import Binding
from pulp_sim.support.blame import blaming, mistake
from pulp_sim.support.errors import Error, Unsupported


class Own(Bindings):
    def __init__(self, calls: Mapping[str, Binding], entry: str | None) -> None:
        self.calls, self.entry = calls, entry

    def call(self, step: str, params: Params, tensors: Any) -> Call:
        if not (binding := self.calls.get(step)):
            raise Unsupported(f"no C function is bound to {step}")
        with blaming(f"the binding of {step}", binding):
            call = binding(params, tensors)
        if not isinstance(call, Call):
            raise self.mistake_in(step, Error(f"it must return a Call, not {call!r:.40}"))
        return Call(self.entry, *call.args, team=call.team) if self.entry else call

    def mistake_in(self, step: str, error: Error) -> Error:
        return mistake(f"the binding of {step}", self.calls.get(step), error)
