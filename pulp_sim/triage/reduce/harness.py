"""Turns a saved case into a C program that checks itself."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pulp_sim.elf.program import Program
from pulp_sim.golden.header import c_literals
from pulp_sim.golden.vectors import Golden
from pulp_sim.model.arguments import Buffer, Factor, Spare, Struct
from pulp_sim.model.elements import c_type
from pulp_sim.sim.call.marshal import place_factors
from pulp_sim.support.errors import Error
from pulp_sim.triage.trials import SavedCase


class Harness:
    """A main() that does in C what the runner does for a case: lay out the arguments, call, and compare."""

    def __init__(self, saved: SavedCase, program: Program) -> None:
        self._saved, self._program = saved, program
        self._lines: list[str] = []
        self._names: dict[int, str] = {}

    def text(self) -> str:
        case, runner = self._saved.case, self._saved.runner
        if runner.kernel.adds_in(case.step):
            raise Error("a case of a kernel that accumulates cannot be reduced")
        if case.earlier or runner.kernel.tolerance:
            raise Error("a case with earlier calls or with a tolerance cannot be reduced")
        if case.variation.offsets or case.variation.in_l2:
            raise Error("a case that needs a tensor at a certain alignment or in L2 cannot be reduced")
        call = runner.call_for(case)
        self._near = self._program.image.addresses[call.function]
        signature = self._program.signature(self._near)
        kinds = [kind for _, kind in signature.parameters] if signature else []
        arguments = ", ".join(
            self._value(value, getattr(kind, "target", None), runner.settings_of(case))
            for value, kind in zip(call.args, kinds, strict=True)
        )
        golden = Golden.make(
            runner.kernel.op,
            step=case.step,
            data=case.data,
            seed=case.seed,
            inputs=case.inputs and case.inputs.arrays,
            params=case.params,
        )
        checks = " + ".join(f"golden_check_{name}(buffer_{name})" for name in golden.outputs)
        launch = f"pi_cl_team_fork({case.cores}, call_kernel, 0)" if call.team else "call_kernel(0)"
        return "\n".join([
            golden.header().replace("#pragma once", ""),
            *self._lines,
            f"static void call_kernel(void *unused) {{ {call.function}({arguments}); }}",
            f"static void cluster_entry(void *unused) {{ {launch}; }}",
            "int main(void) {",
"struct pi_device cluster;\nstruct pi_cluster_conf conf;\nstruct pi_cluster_task task;",
            "pi_cluster_conf_init(&conf);\npi_open_from_conf(&cluster, &conf);\npi_cluster_open(&cluster);",
            "pi_cluster_send_task_to_cl(&cluster, pi_cluster_task(&task, cluster_entry, 0));",
            f"return {checks} != 0;\n}}\n",
        ])  # fmt: skip

    def _value(self, value: Any, pointee: Any, settings: Mapping[str, Any]) -> str:
        if isinstance(value, Spare | Factor):
            return self._value(value.value, pointee, settings)
        if isinstance(value, Buffer | Struct | Mapping | list):
            if id(value) not in self._names:
                self._names[id(value)] = name = (
                    f"buffer_{value.name}" if isinstance(value, Buffer) else f"argument_{len(self._names)}"
                )
                self._lines.append(f"static {self._definition(name, value, pointee, settings)};")
            return f"(void *)&{self._names[id(value)]}"
        return float(value).hex() if isinstance(value, float) else str(value or 0)

    def _definition(self, name: str, value: Any, pointee: Any, settings: Mapping[str, Any]) -> str:
        if isinstance(value, Buffer):
            numbers = c_literals(value.data) if value.data is not None else ["0"]
            size = max(1, int(np.prod(value.shape)))
            return (
                f"PI_{value.memory.upper()} {c_type(value.dtype)} {name}[{size}] = {{{', '.join(numbers)}}}"
            )
        if isinstance(value, list):
            return f"void *{name}[] = {{{', '.join(self._value(item, None, {}) for item in value)}}}"
        record = pointee if getattr(pointee, "fields", None) else self._program.record(value.name, self._near)
        given = {**(value.fields if isinstance(value, Struct) else value), **settings}
        assert record
        place_factors(record, given)
        return f"struct {record.name} {name} = {{{', '.join(self._fields(record, given))}}}"

    def _fields(self, record: Any, given: Mapping[str, Any]) -> Iterator[str]:
        for name in filter(record.fields.__contains__, given):
            pointee = getattr(record.fields[name].type, "target", None)
            yield f".{name} = {self._value(given[name], pointee, {})}"
