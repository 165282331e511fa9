"""The controller's side: it opens the cluster, queues tasks for it, and handles events."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from pulp_sim.findings.facts import Access, BrokenRule, Stuck
from pulp_sim.findings.kinds import Rule
from pulp_sim.model.hardware import Use, Wait
from pulp_sim.model.target import CONTROLLER, L1_BASE, L1_PRELOAD_END_SYMBOL, round_up
from pulp_sim.sim.emulator import Emulator
from pulp_sim.sim.hardware.cores import MASTER, NO_PARENT, Blocked, Cores
from pulp_sim.sim.pmsis.services import Handlers, Service
from pulp_sim.sim.pmsis.team import Team


class Task(NamedTuple):
    entry: int
    argument: int
    stacks: int  # their address, if the app gave one
    sizes: list[int]
    event: int | None  # the pi_task_t to push at its end, or None if the controller sleeps until then


class Tasks:
    def __init__(self, emulator: Emulator, cores: Cores, team: Team) -> None:
        self._emulator, self._memory, self._reporter = emulator, emulator.memory, emulator.reporter
        self._cores, self._team = cores, team
        self._tasks: deque[Task] = deque()  # the running one first
        self._events: dict[int, None] = {}  # in the order in which they were pushed
        self._is_open = False

    def handlers(self) -> Handlers:
        return {
            Service.OPEN_CLUSTER: self._open,
            Service.REQUIRE_OPEN: self._require_open,
            Service.SEND_TASK: lambda core, arguments: self._send(core, arguments, None),
            Service.QUEUE_TASK: lambda core, arguments: self._send(core, arguments, arguments[6]),
            Service.PUSH_EVENT: self._push_event,
            Service.NEXT_EVENT: self._next_event,
        }

    def _open(self, core: int, _: object) -> None:
        if core != CONTROLLER or self._tasks:
            self._reporter.report(core, BrokenRule(Rule.OPENED_DURING_TASK))
            return
        self._is_open = True
        self._team.release_stacks()
        for block in [each for each in self._memory.l1.blocks if each.use is Use.HEAP and not each.freed_at]:
            self._memory.release(self._memory.l1, block, core)
        self._memory.reload(L1_BASE, self._emulator.program.image.addresses[L1_PRELOAD_END_SYMBOL])

    def _require_open(self, core: int, _: object) -> None:
        if core == CONTROLLER and not self._is_open:
            self._reporter.report(core, BrokenRule(Rule.CLUSTER_NOT_OPEN))

    def _send(self, core: int, arguments: Sequence[int], event: int | None) -> int:
        entry, argument, stacks, master, worker, count = arguments[0:6]
        target, l1 = self._emulator.target, self._memory.l1
        if core != CONTROLLER:
            raise self._reporter.stop(core, Stuck(Rule.TASK_FROM_CLUSTER))
        self._team.require_cores(core, count, target.cores)
        master, worker = (master, worker or master) if master else (target.master_stack, target.worker_stack)
        task = Task(entry, argument, stacks, [master] + [worker] * ((count or target.cores) - 1), event)
        if stacks:
            self._memory.require(core, Access(stacks, True, sum(task.sizes)))
        elif (needed := self._needed(task)) > l1.capacity:
            self._reporter.report(core, BrokenRule(Rule.STACKS_DO_NOT_FIT, needed, l1.capacity))
            return -1
        self._tasks.append(task)
        if event is None:
            self._cores.sleep(core, Wait.IDLE)
        if len(self._tasks) == 1:
            self._begin(core)
            if self._emulator.checkers:
                self._emulator.checkers.pass_argument(core, 1, [MASTER])
        return 0

    def _needed(self, task: Task) -> int:
        in_use = self._memory.l1.used - sum(block.size for block in self._team.own_stacks)
        return in_use + sum(round_up(size, 16) for size in task.sizes)

    def _begin(self, waker: int) -> None:
        task = self._tasks[0]
        needed = self._needed(task)
        if not self._team.make_stacks(task.sizes, task.stacks):  # L1 has filled up since it was sent
            raise self._memory.l1.too_small("with the cores' stacks, the app needs", needed)
        parent = waker if waker == CONTROLLER else NO_PARENT
        self._emulator.machine.start(1 << MASTER, parent, task.entry, task.argument, 0)
        self._team.is_in_task = True
        self._cores.wake([MASTER], waker)

    def end(self) -> None:
        """The master has returned from its task."""
        self._cores.sleep(MASTER, Wait.IDLE)
        if (event := self._tasks.popleft().event) is None:
            self._cores.wake([CONTROLLER], MASTER)
        elif event:
            self._push(MASTER, event)
        if self._tasks:
            self._begin(MASTER)

    def _push_event(self, core: int, arguments: Sequence[int]) -> None:
        if arguments[0] in self._events:
            self._reporter.report(core, BrokenRule(Rule.EVENT_STILL_QUEUED))
        self._push(core, arguments[0])

    def _push(self, core: int, event: int) -> None:
        self._events[event] = None
        if CONTROLLER not in self._cores.awake and self._cores.waits.get(CONTROLLER) is Wait.EVENT:
            self._cores.wake([CONTROLLER], core)

    def _next_event(self, core: int, arguments: Sequence[int]) -> int:
        if core != CONTROLLER:
            raise self._reporter.stop(core, Stuck(Rule.CLUSTER_WAITS_FOR_EVENT))
        if not self._events and arguments[0]:
            self._cores.sleep(core, Wait.EVENT)
            raise Blocked
        event = next(iter(self._events), 0)
        self._events.pop(event, None)
        return event
