"""Writes the timing model's plan for a block as calls of native/timing/steps.h. The rules are all in C."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from pulp_sim.build import host
from pulp_sim.sim.machine.translation.regions import Block
from pulp_sim.sim.machine.translation.setting import Setting


class TimingCalls:
    def __init__(self, setting: Setting, decoded: np.ndarray) -> None:
        self._setting, self._decoded = setting, decoded

    def open(self) -> str:
        timing, line_shift = self._setting.timing, self._setting.cache_line.bit_length() - 1
        return f"Pipeline pipe; open_pipeline(&pipe, (Timing *)machine->observers[{timing}], {line_shift});"

    def close(self) -> str:
        return "close_pipeline(&pipe);"

    def enter(self, block: Block) -> str:
        """For each way into a block. There the compiler knows the last instruction, and so the cost."""
        it = block[0]
        first = f"{it.slot}, {it.row.size}, OP_{it.row.operation}, {it.rs1}, {it.rs2}, {it.rs3}"
        return f"enter_run(&pipe, {first});"

    def follow(self, block: Block, detail: Callable[[int], str]) -> Iterator[str]:
        """A line for each instruction, and one for the end of the block.

        `detail` gives the address or the divisor of the instruction at a position, as its line is made.
        """
        ffi, lib = host.ffi(), host.load()
        decoded, start = ffi.cast("Instruction *", self._decoded.ctypes.data), block[0].slot
        plan = ffi.gc(lib.plan_for(decoded, start, len(block), self._setting.cache_line), lib.plan_free)
        steps = deque(plan.steps[0 : plan.step_count])
        for position, it in enumerate(block):
            calls = []
            while steps and steps[0].slot == it.slot:
                step, arguments = steps.popleft(), f"&pipe, {it.slot}"
                if step.kind == lib.STEP_FETCH:
                    arguments += f", {step.operand}"
                elif step.kind == lib.STEP_ACCESS:
                    arguments += f", {detail(position)}, {it.row.width}"
                elif step.kind == lib.STEP_DIVIDE:
                    arguments += f", {detail(position)}"
                function = ffi.string(ffi.cast("enum StepKind", step.kind)).lower()
                calls.append(f"pipe.at += {step.delay}; {function}({arguments});")
            yield " ".join(calls)
        counted = f"count_run(&pipe, {start}, {len(block)});"
        last = f"{plan.last.slot}, {plan.last.halfwords}, {plan.last.is_branch:d}, {plan.last.late_register}"
        yield f"pipe.at += {plan.delay}; pipe.last = (Last){{{last}}}; {counted}"
