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
from pulp_sim.sim.memory import HEAP_UNIT, Block
from pulp_sim.sim.pmsis.services import Handlers, Service
from pulp_sim.sim.pmsis.team import Team


class Task(NamedTuple):
    entry: int
    argument: int
    stacks: int  # their address, if they are the app's own
    sizes: list[int]
    event: int  # the pi_task_t to push at its end


class Tasks:
    def __init__(self, emulator: Emulator, cores: Cores, team: Team) -> None:
        self._emulator, self._memory, self._reporter = emulator, emulator.memory, emulator.reporter
        self._cores, self._team = cores, team
        self._tasks: deque[Task] = deque()  # the running one first
        self._events: dict[int, None] = {}  # in the order in which they were pushed
        self._is_open = False
        self._reserved: Block | None = None  # the one block that has all the stacks on the chip
        self._offsets: dict[int, int] = {}  # on the chip, of each such block that a task has been given

    def handlers(self) -> Handlers:
        return {
            Service.OPEN_CLUSTER: self._open,
            Service.REQUIRE_OPEN: self._require_open,
            Service.DEFAULT_STACK: self._default_stack,
            Service.RESERVE_STACKS: self._reserve_stacks,
            Service.QUEUE_TASK: self._queue,
            Service.PUSH_EVENT: self._push_event,
            Service.NEXT_EVENT: self._next_event,
        }

    def _open(self, core: int, _: object) -> None:
        if core != CONTROLLER or self._tasks:
            self._reporter.report(core, BrokenRule(Rule.OPENED_DURING_TASK))
            return
        self._is_open = True
        self._team.release_stacks()
        self._release_reserved(core)
        for block in [each for each in self._memory.l1.blocks if each.use is Use.HEAP and not each.freed_at]:
            self._memory.release(self._memory.l1, block, core)
        self._memory.reload(L1_BASE, self._emulator.program.image.addresses[L1_PRELOAD_END_SYMBOL])

    def _require_open(self, core: int, _: object) -> None:
        if core == CONTROLLER and not self._is_open:
            self._reporter.report(core, BrokenRule(Rule.CLUSTER_NOT_OPEN))

    def _default_stack(self, core: int, arguments: Sequence[int]) -> int:
        return self._emulator.target.worker_stack if arguments[0] else self._emulator.target.master_stack

    def _sizes(self, core: int, master: int, worker: int, count: int) -> list[int]:
        if core != CONTROLLER:
            raise self._reporter.stop(core, Stuck(Rule.TASK_FROM_CLUSTER))
        self._team.require_cores(core, count, self._emulator.target.cores)
        return [master] + [worker] * (count - 1)

    def _reserve_stacks(self, core: int, arguments: Sequence[int]) -> int:
        """The block only takes up the room. The cores run on stacks that have red zones between them."""
        size, l1 = round_up(sum(self._sizes(core, *arguments[0:3])), HEAP_UNIT), self._memory.l1
        if not arguments[2]:
            self._reporter.report(core, BrokenRule(Rule.TASK_WITHOUT_CORES))
        if not self._reserved or self._reserved.size != size:
            self._release_reserved(core)
            if not l1.has_hole(size):
                needed = l1.used + size if l1.used + size > l1.capacity else l1.capacity + size
                self._reporter.report(core, BrokenRule(Rule.STACKS_DO_NOT_FIT, needed, l1.capacity))
                return 0
            self._reserved = Block("the stacks of the task", Use.STACK, size)
            self._memory.allocate(l1, self._reserved)
            self._offsets[self._reserved.address] = self._reserved.on_chip or 0
        return self._reserved.address

    def _release_reserved(self, core: int) -> None:
        if self._reserved:
            self._memory.release(self._memory.l1, self._reserved, core)
        self._reserved = None

    def _is_reserved(self, offset: int, size: int) -> bool:
        block = self._reserved
        return block is not None and 0 <= offset - self._offsets[block.address] <= block.size - size

    def _queue(self, core: int, arguments: Sequence[int]) -> None:
        entry, argument, stacks = arguments[0:3]
        sizes = self._sizes(core, *arguments[3:6])
        if (offset := self._offsets.get(stacks)) is None:
            self._memory.require(core, Access(stacks, True, sum(sizes)))
        elif not self._is_reserved(offset, sum(sizes)):
            self._reporter.report(core, BrokenRule(Rule.STACKS_NOT_HELD))
        self._tasks.append(Task(entry, argument, stacks if offset is None else 0, sizes, arguments[6]))
        if len(self._tasks) == 1:
            self._begin(core)
            if self._emulator.checkers:
                self._emulator.checkers.pass_argument(core, 1, [MASTER])

    def _begin(self, waker: int) -> None:
        task = self._tasks[0]
        self._team.make_stacks(task.sizes, task.stacks, counts=False)
        parent = waker if waker == CONTROLLER else NO_PARENT
        self._emulator.machine.start(1 << MASTER, parent, task.entry, task.argument, 0)
        self._team.is_in_task = True
        self._cores.wake([MASTER], waker)

    def end(self) -> None:
        """The master has returned from its task."""
        self._cores.sleep(MASTER, Wait.IDLE)
        if event := self._tasks.popleft().event:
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
