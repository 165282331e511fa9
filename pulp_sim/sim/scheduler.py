"""One run: cores take turns, and their requests for services are served."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pulp_sim.model.finding import WARNINGS, Finding, Kind, fold
from pulp_sim.model.result import Result
from pulp_sim.model.target import CONTROLLER
from pulp_sim.sim.emulator import Board, Stopped
from pulp_sim.sim.observers.checkers import Fill, Watch
from pulp_sim.sim.observers.describe import wild_access
from pulp_sim.sim.pmsis.console import Console
from pulp_sim.sim.pmsis.dma import Dma
from pulp_sim.sim.pmsis.heap import Heap
from pulp_sim.sim.pmsis.team import MASTER, Team

# Against the budget. A service takes as long as this many instructions, so a loop of them ends as soon.
_SERVICE_COST = 250
_CONTROLLER_CLUSTER_ID = 31

Service = Callable[[int, Sequence[int]], int | None]


@dataclass(frozen=True)
class Conditions:
    budget: int
    stream: Callable[[bytes], None] | None = None
    fail_on: re.Pattern[str] | None = None
    is_rerun: bool = False
    fill: Fill | None = None
    watches: Sequence[Watch] = ()
    reverse: bool | None = None  # if given, cores go strictly in order, up or down
    keep_caches: bool = False


class Run:
    def __init__(self, board: Board, conditions: Conditions) -> None:
        board.reset(conditions.fill, conditions.watches, keep_caches=conditions.keep_caches)
        self.board, self._conditions = board, conditions
        self.team = team = Team(board, reverse=conditions.reverse)
        self._console = console = Console(board, conditions.stream, conditions.fail_on)
        self._dma = dma = Dma(board, team)
        self.exit_status: int | None = None
        self.ends_at_join = False  # the function was started on every core, with no master above it
        self.last_core = MASTER
        self.spent = 0  # of the budget
        heap = Heap(board)
        # In the order of toolchain/include/pulp_sim/services.h.
        self._services: list[Service] = [
            *(self._return, self._exit, team.send_task, team.fork, self._join),
            *(team.barrier, team.lock, team.unlock),
            lambda *_: team.size,
            lambda *_: board.target.cores,
            lambda core, _: _CONTROLLER_CLUSTER_ID if core == CONTROLLER else 0,
            *(heap.allocate, heap.free, heap.block_size, dma.start, dma.wait, dma.flush),
            *map(self._perf, ("reset", "start", "stop")),
            lambda core, arguments: board.timing.perf_read(core, arguments[0]) if board.timing else 0,
            *(console.write, console.print, console.format, console.abort),
        ]

    def _perf(self, action: str) -> Service:
        act = getattr(self.board.timing, f"perf_{action}", lambda core: None)
        return lambda core, _: act(core)

    def _return(self, core: int, arguments: Sequence[int]) -> None:
        if core == CONTROLLER:
            self._exit(core, arguments)
        elif self.team.forked:
            if self.team.leave(core) and self.ends_at_join:
                raise Stopped
        elif not self.team.end_task():
            raise Stopped

    def _join(self, core: int, _: object) -> None:
        if self.team.forked:
            self.team.leave(core)

    def _exit(self, core: int, arguments: Sequence[int]) -> None:
        self.exit_status, self.last_core = arguments[0] - (arguments[0] >> 31 << 32), core
        raise Stopped

    def _serve(self, core: int, stop: int) -> None:
        if not 0 <= stop < len(self._services):
            raise Stopped(self._fault(core, stop))
        arguments = self.board.machine.cores[core].arguments
        if (result := self._services[stop](core, arguments)) is not None:
            arguments[0] = result & 0xFFFF_FFFF

    def _loop(self) -> None:
        board, machine, awake = self.board, self.board.machine, self.team.awake
        timing, tracer, quantum, out_of_time = (
            board.timing,
            board.tracer,
            board.quantum,
            machine.lib.STOP_QUANTUM,
        )
        budget, turn_ends = self._conditions.budget, quantum
        # With timing, a service waits until the replay has caught up with the core that asked for it.
        asked: dict[int, int] = {}
        while awake:
            core = timing.next_core(awake) if timing else awake[0]
            if core in asked:
                self._serve(core, asked.pop(core))
                continue
            if self.spent >= budget:
                raise Stopped(self._hang(core))
            turn = min(quantum, budget - self.spent)
            stop = machine.run(core, turn)
            self.spent += turn - machine.state.budget
            if tracer:
                tracer.flush(core, silently=self._conditions.is_rerun)
            if turn_ends <= self.spent < budget:  # also for a core that only ever stops for services
                awake.rotate(-1)
                turn_ends = self.spent + quantum
            if stop == out_of_time:
                continue
            self.spent += _SERVICE_COST
            if timing and stop >= 0:
                asked[core] = stop
            else:
                self._serve(core, stop)
        raise self.team.deadlock()

    def _hang(self, core: int) -> Finding:
        note = "if it only needs longer, raise --max-instructions"
        message = f"still running after {self._conditions.budget:,} instructions"
        return Finding(Kind.HANG, message, self.board.site(core), notes=(note,))

    def _fault(self, core: int, stop: int) -> Finding | None:
        board, machine, lib = self.board, self.board.machine, self.board.machine.lib
        state: Any = machine.cores[core]
        board.memory.strayed = True
        if stop == lib.STOP_OBSERVER:
            return None
        if stop in (lib.STOP_READ, lib.STOP_WRITE):
            verb = "read" if stop == lib.STOP_READ else "write"
            return wild_access(verb, machine.state.fault_address, board.site(core))
        if not machine.holds_code(pc := state.pc):
            state.pc = machine.state.previous_pc or pc
            return Finding(
                Kind.ILLEGAL_INSTRUCTION, f"jump to {pc:#x}, where there is no code", board.site(core)
            )
        size = machine.instruction(pc).size
        word = int.from_bytes(board.memory.read(pc, size), "little")
        note = "only RV32IMFC runs here: no Xpulp, atomics, doubles or CSRs other than the float ones"
        if word in (0, 0x9002, 0x0010_0073, 0xC000_1073):
            note = "a trap: from __builtin_trap, a sanitizer, or code that must not be reached"
        message = f"illegal instruction {word:#0{2 + 2 * size}x} at {pc:#x}"
        return Finding(Kind.ILLEGAL_INSTRUCTION, message, board.site(core), notes=(note,))

    def go(self) -> Result:
        """Run the cores that have been started, to the end."""
        board, started = self.board, time.perf_counter()
        try:
            self._loop()
        except Stopped as stopped:
            fatal = stopped.finding
        except BaseException:
            board.memory.strayed = True
            raise
        seconds = time.perf_counter() - started
        finished = fatal is None and board.machine.state.stop != board.machine.lib.STOP_OBSERVER
        board.settle()
        if finished:
            self._dma.end_of_run()
        self._console.scan(None, len(self._console.output))
        seen = [*(board.checkers.findings() if board.checkers else ()), *board.reported()]
        seen = fold([*seen, *filter(None, [fatal, self._console.failure])])
        counts = [core.instructions for core in board.machine.cores]
        peaks = board.checkers.stack_peaks() if board.checkers else {}
        return Result(
            findings=[finding for finding in seen if finding.kind not in WARNINGS],
            warnings=[finding for finding in seen if finding.kind in WARNINGS],
            stdout=bytes(self._console.output),
            finished=finished,
            instructions=sum(counts),
            instructions_by_core=counts[: board.target.cores],
            stack_peaks={None if core == CONTROLLER else core: peak for core, peak in peaks.items()},
            l1_peak=board.memory.l1.peak,
            seconds=seconds,
            cycles=board.timing.result(self.last_core) if board.timing and finished else None,
            float_evidence=board.float_probe.evidence() if board.float_probe else None,
        )
