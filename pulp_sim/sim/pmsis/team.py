"""Which cores run and which wait: tasks, forks, barriers and the critical section."""

from collections import deque
from collections.abc import Iterable, Sequence

from pulp_sim.model.finding import Finding, Kind
from pulp_sim.model.target import CONTROLLER, Target, round_up
from pulp_sim.sim.checked_memory import CheckedMemory
from pulp_sim.sim.machine import Machine
from pulp_sim.sim.memory import Block, Use
from pulp_sim.sim.observers.checkers import Checkers
from pulp_sim.sim.observers.describe import Place
from pulp_sim.sim.observers.timing import Timing
from pulp_sim.sim.pmsis.services import Handlers, Service
from pulp_sim.sim.reporter import Reporter, Stopped

MASTER = 0
NO_PARENT = -1
_CONTROLLER_CLUSTER_ID = 31
_HEAD_START = 10**9  # cycles: with timing on, this is what keeps cores in a given order
_BARRIER, _LOCK, _JOIN, _IDLE = "barrier", "critical section", "join", "idle"
# Services at which a forked core only waits for the rest of its team: the same number for the same wait.
WAITS = {Service.BARRIER: 1, Service.JOIN: 2, Service.RETURN: 2}


class Team:
    def __init__(
        self,
        machine: Machine,
        target: Target,
        memory: CheckedMemory,
        reporter: Reporter,
        checkers: Checkers | None,
        timing: Timing | None,
        *,
        reverse: bool | None,
    ) -> None:
        self._machine, self._target, self._memory, self._reporter = machine, target, memory, reporter
        self._checkers, self._timing = checkers, timing
        self._reverse = reverse
        self.awake = bytearray()  # in the order of their turns
        self.size = self._available = target.cores
        self.meetings = 0
        self.used_lock = False
        self.forked = False
        self._controller_waits = False
        self._at_barrier: list[int] = []
        self._left: list[int] = []
        self._lock_queue: deque[int] = deque()  # the holder first
        self._own_stacks: list[Block] = []

    def handlers(self) -> Handlers:
        return {
            Service.SEND_TASK: self._send_task,
            Service.FORK: self._fork,
            Service.JOIN: self._join,
            Service.BARRIER: self._barrier,
            Service.LOCK: self._lock,
            Service.UNLOCK: self._unlock,
            Service.TEAM_SIZE: lambda core, _: self.size,
            Service.CLUSTER_SIZE: lambda core, _: self._target.cores,
            Service.CLUSTER_ID: lambda core, _: _CONTROLLER_CLUSTER_ID if core == CONTROLLER else 0,
        }

    def _sleep(self, core: int, reason: str) -> None:
        self.awake.remove(core)
        if self._timing:
            self._timing.sleep(core, reason)

    def wake(self, cores: Iterable[int], waker: int | None, latency: int = 0) -> None:
        ordered = sorted(cores, reverse=bool(self._reverse))
        self.awake.extend(ordered)
        if self._timing:
            at = 0 if waker is None else self._timing.now(waker) + latency
            for core in ordered:
                self._timing.wake(core, at)
                at += 0 if self._reverse is None else _HEAD_START

    def _meet(self, *, parallel: bool) -> None:
        self.meetings += 1
        if checkers := self._checkers:
            checkers.lib.races_meet(checkers.state, (1 << self.size) - 1)
            checkers.state.parallel = parallel and self.size > 1

    def set_stack(self, core: int, stack: Block) -> None:
        self._machine.set_stack(core, stack)
        if self._checkers:
            self._checkers.set_stack(core, stack)

    def make_stacks(self, sizes: Sequence[int], address: int = 0) -> bool:
        """Place the stacks in L1, or at an address that the app chose. They stay until the next task."""
        self.release_stacks()
        self.size = self._available = len(sizes)
        for core, size in enumerate(sizes):
            block = Block(f"the stack of core {core}", Use.STACK, round_up(size, 16))
            if address:
                block.address, block.size, address = (
                    address,
                    (address + size) // 16 * 16 - address,
                    address + size,
                )
            elif self._memory.allocate(self._memory.l1, block):
                self._own_stacks.append(block)
            else:
                return False
            self.set_stack(core, block)
        return True

    def release_stacks(self) -> None:
        for block in self._own_stacks:
            self._memory.release(self._memory.l1, block, CONTROLLER)
        self._own_stacks = []

    def _send_task(self, core: int, arguments: Sequence[int]) -> int:
        entry, argument, address, master, worker, cores = arguments[0:6]
        if core != CONTROLLER:
            raise self._stuck(core, "a cluster core sends a task to its own cluster")
        if (cores := cores or self._target.cores) > self._target.cores:
            raise self._too_many(core, cores)
        master, worker = (
            (master, worker or master) if master else (self._target.master_stack, self._target.worker_stack)
        )
        sizes = [master] + [worker] * (cores - 1)
        if address:
            self._memory.require(core, address, sum(sizes), "write")
        if not self.make_stacks(sizes, address):
            l1 = self._memory.l1
            needed = l1.used - sum(block.size for block in self._own_stacks) + sum(sizes)
            raise l1.too_small("with the cores' stacks, the app needs", needed)
        self._machine.start(1 << MASTER, core, entry, argument, 0)
        if self._checkers:
            self._checkers.pass_argument(core, 1, [MASTER])
        self._controller_waits = True
        self._sleep(core, _IDLE)
        self.wake([MASTER], core)
        return 0

    def _fork(self, core: int, arguments: Sequence[int]) -> None:
        size, entry, argument = arguments[0:3]
        if core != MASTER or self.forked:
            raise self._stuck(core, "a fork inside a fork" if self.forked else "a fork outside the cluster")
        if size > self._available:
            raise self._too_many(core, size)
        self.size = size or self.size
        self._machine.start((1 << self.size) - 2, core, entry, argument, 0)
        if self._checkers:
            self._checkers.pass_argument(core, 2, range(1, self.size))
        self.awake.remove(core)
        self.begin(core, self._target.fork_latency)

    def begin(self, waker: int | None, latency: int = 0) -> None:
        """Start every core of the team."""
        self.forked = True
        self._meet(parallel=True)
        if self._checkers:
            self._checkers.state.in_kernel = True
        self.wake(range(self.size), waker, latency)

    def hold(self, count: int) -> None:
        """The first cores that are awake have all asked for one of WAITS, and another has yet to."""
        service = self._machine.cores[self.awake[0]].registers[self._machine.lib.REG_A7]
        (self._at_barrier if service == Service.BARRIER else self._left).extend(self.awake[:count])
        del self.awake[:count]

    def _join(self, core: int, _: object) -> None:
        if self.forked:
            self.leave(core)

    def leave(self, core: int) -> bool:
        """A core has finished the forked function. Returns whether it was the last one."""
        self._sleep(core, _JOIN)
        self._left.append(core)
        if len(self._left) < self.size:
            return False
        if self._timing:
            for worker in range(1, self.size):
                self._timing.wake(worker, self._timing.now(core))
                self._timing.sleep(worker, _IDLE)
        self.forked, self._left = False, []
        self._meet(parallel=False)
        if self._checkers:
            self._checkers.state.in_kernel = not self._controller_waits
        self.wake([MASTER], core, self._target.barrier_latency)
        return True

    def end_task(self) -> bool:
        """The master has returned. Returns whether a controller was waiting for it."""
        if sent := self._controller_waits:
            self._controller_waits = False
            self._sleep(MASTER, _IDLE)
            self.wake([CONTROLLER], MASTER)
        return sent

    def _barrier(self, core: int, _: object) -> None:
        self._sleep(core, _BARRIER)
        self._at_barrier.append(core)
        if len(self._at_barrier) == self.size:
            self._meet(parallel=self.forked)
            self.wake(self._at_barrier, core, self._target.barrier_latency)
            self._at_barrier = []

    def _lock(self, core: int, _: object) -> None:
        self.used_lock = True
        self._lock_queue.append(core)
        if len(self._lock_queue) > 1:
            self._sleep(core, _LOCK)
        else:
            self._enter(core)

    def _enter(self, core: int) -> None:
        if checkers := self._checkers:
            checkers.lib.races_lock(checkers.state, core)

    def _unlock(self, core: int, _: object) -> None:
        if checkers := self._checkers:
            checkers.lib.races_unlock(checkers.state, core)
        if self._lock_queue:
            self._lock_queue.popleft()
        if self._lock_queue:
            self._enter(self._lock_queue[0])
            self.wake([self._lock_queue[0]], core, self._target.barrier_latency)

    def _stuck(self, core: int, message: str, *notes: str) -> Stopped:
        return Stopped(Finding(Kind.DEADLOCK, message, self._reporter.site(core), notes=notes))

    def _too_many(self, core: int, size: int) -> Stopped:
        available = self._target.cores if core == CONTROLLER else self._available
        return self._stuck(
            core, f"a team of {size} cores is asked for, and there are {available}", "see --cores"
        )

    def deadlock(self) -> Stopped:
        """The finding that says which cores wait where, and which have left."""
        groups: dict[tuple[str, str], list[int]] = {}
        places: list[Place] = []
        waiting = dict.fromkeys(self._at_barrier, _BARRIER) | dict.fromkeys(list(self._lock_queue)[1:], _LOCK)
        for core, reason in sorted(waiting.items()):
            places.append(self._reporter.place(core))
            frames = self._reporter.site(places[-1]).frames
            groups.setdefault((reason, f", {frames[0]}" if frames else ""), []).append(core)
        notes = [
            f"{_cores(cores)}: waiting at the {reason}{where}" for (reason, where), cores in groups.items()
        ]
        if self._left:
            notes.append(f"{_cores(sorted(self._left))}: left the forked function")
        elif not self.forked and self._at_barrier:
            notes.append(f"no team is forked, and the barrier expects {self.size} cores")
        if len(self._lock_queue) > 1:
            notes.append(f"{_cores([self._lock_queue[0]])}: holds the critical section")
        site = self._reporter.site(places[0]) if places else self._reporter.site(MASTER)
        return Stopped(Finding(Kind.DEADLOCK, "the cores wait for each other", site, notes=tuple(notes)))


def _cores(cores: Sequence[int]) -> str:
    names = ["fc" if core == CONTROLLER else str(core) for core in cores]
    return f"core{'s' * (len(cores) > 1)} {', '.join(names)}"
