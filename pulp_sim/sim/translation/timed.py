"""Writes the timing model's plan for a block as calls of native/timing/steps.h. The rules are all there."""

from collections.abc import Iterator

import numpy as np

from pulp_sim.build import host
from pulp_sim.sim.translation.observed import ObservedWriter
from pulp_sim.sim.translation.regions import LONGEST_BLOCK, Block, Region
from pulp_sim.sim.translation.setting import Setting


class TimedWriter(ObservedWriter):
    def __init__(self, region: Region, setting: Setting, decoded: np.ndarray) -> None:
        super().__init__(region, setting)
        self._decoded = decoded

    def prologue(self) -> Iterator[str]:
        yield from super().prologue()
        line_shift = self.setting.cache_line.bit_length() - 1
        yield f"uint32_t details[{LONGEST_BLOCK}];"
        yield f"Pipeline pipe; open_pipeline(&pipe, (Timing *)OBSERVER(TIMING), {line_shift});"

    def admit(self, block: Block) -> str:
        """On each way into a block, the compiler knows the last instruction, and so what entering costs."""
        it = block[0]
        first = f"{it.slot}, {it.row.size}, OP_{it.row.operation}, {it.rs1}, {it.rs2}, {it.rs3}"
        return f"{super().admit(block)} enter_run(&pipe, {first});"

    def detail(self, position: int, value: str) -> str:
        return f"details[{position}] = {value};"

    def block(self, block: Block) -> Iterator[str]:
        yield from super().block(block)
        ffi, lib = host.ffi(), host.load("timing")
        decoded = ffi.cast("Instruction *", self._decoded.ctypes.data)
        plan = ffi.gc(
            lib.plan_for(decoded, block[0].slot, len(block), self.setting.cache_line), lib.plan_free
        )
        yield f"count_run(&pipe, {block[0].slot}, {len(block)});"
        for step in plan.steps[0 : plan.step_count]:
            arguments = ["&pipe", step.slot]
            if step.kind == lib.STEP_FETCH:
                arguments.append(step.operand)
            elif step.kind == lib.STEP_ACCESS:
                arguments += [f"details[{step.operand}]", block[step.operand].row.width]
            elif step.kind == lib.STEP_DIVIDE:
                arguments.append(f"details[{step.operand}]")
            function = ffi.string(ffi.cast("enum StepKind", step.kind)).lower()
            yield f"pipe.at += {step.delay}; {function}({', '.join(map(str, arguments))});"
        last = plan.last
        fields = f"{last.slot}, {last.halfwords}, {last.is_branch:d}, {last.late_register}"
        yield f"pipe.at += {plan.delay}; pipe.last = (Last){{{fields}}};"

    def exits(self) -> Iterator[str]:
        yield "leave: close_pipeline(&pipe); return pc;"
        yield "cut: close_pipeline(&pipe); return leave_block(machine, pc, details);"
