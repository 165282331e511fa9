"""The team of cluster cores: its stacks, forks, barriers and the critical section."""

from collections.abc import Sequence

from pulp_sim.findings.facts import BrokenRule, Deadlock, Stuck
from pulp_sim.findings.finding import Finding
from pulp_sim.findings.kinds import Rule
from pulp_sim.model.hardware import Use, Wait
from pulp_sim.model.target import CONTROLLER, CONTROLLER_CLUSTER_ID, round_up
from pulp_sim.sim.emulator import Emulator
from pulp_sim.sim.hardware.chip import Chip
from pulp_sim.sim.hardware.cores import MASTER
from pulp_sim.sim.memory import Block
from pulp_sim.sim.pmsis.services import Handlers, Service
from pulp_sim.sim.reporter import Stopped


class Team:
    def __init__(self, emulator: Emulator, chip: Chip) -> None:
        self._machine, self._target, self._memory = emulator.machine, emulator.target, emulator.memory
        self._reporter, self._checkers, self._timing = emulator.reporter, emulator.checkers, emulator.timing
        self._cores, self._barrier, self._mutex = chip.cores, chip.barrier, chip.mutex
        self._resize(self._target.cores)
        self._available = self.size
        self.forked = False
        self.is_in_task = False  # otherwise the master runs a function that was called from Python
        self._left: list[int] = []
        self._own_stacks: list[Block] = []

    def handlers(self) -> Handlers:
        return {
            Service.FORK: self._fork,
            Service.JOIN: self._join,
            Service.BARRIER: lambda core, _: self._barrier.arrive(core),
            Service.LOCK: self._lock,
            Service.UNLOCK: lambda core, _: self._mutex.unlock(core),
            Service.TEAM_SIZE: lambda core, _: self.size,
            Service.CLUSTER_SIZE: lambda core, _: self._target.cores,
            Service.CLUSTER_ID: lambda core, _: CONTROLLER_CLUSTER_ID if core == CONTROLLER else 0,
        }

    def _resize(self, size: int) -> None:
        self.size, self._barrier.members = size, (1 << size) - 1

    def make_stacks(self, sizes: Sequence[int], address: int = 0, *, counts: bool = True) -> None:
        """Place the stacks in L1, or at an address that the app chose. They stay until the next task."""
        self.release_stacks()
        self._resize(len(sizes))
        self._available = self.size
        for core, size in enumerate(sizes):
            block = Block(f"the stack of core {core}", Use.STACK, round_up(size, 16))
            if address:
                block.address, block.size = address, max(0, (address + size) // 16 * 16 - address)
                address += size
            else:
                self._memory.allocate(self._memory.l1, block, counts=counts)
                self._own_stacks.append(block)
            self._cores.set_stack(core, block)

    def release_stacks(self) -> None:
        for block in self._own_stacks:
            self._memory.release(self._memory.l1, block, CONTROLLER)
        self._own_stacks = []

    def _fork(self, core: int, arguments: Sequence[int]) -> None:
        size, entry, argument = arguments[0:3]
        if core != MASTER or self.forked:
            rule = Rule.FORK_OUTSIDE_CLUSTER if core == CONTROLLER else Rule.NESTED_FORK
            raise self._reporter.stop(core, Stuck(rule))
        self.require_cores(core, size, self._available)
        self._resize(size or self.size)
        self._machine.start((1 << self.size) - 2, core, entry, argument, 0)
        if self._checkers:
            self._checkers.pass_argument(core, 2, range(1, self.size))
        self._cores.awake.remove(core)
        self.begin(core, self._target.fork_latency)

    def begin(self, waker: int | None, latency: int = 0) -> None:
        """Start every core of the team."""
        self.forked = True
        self._cores.meet(self._barrier.members)
        if self._checkers:
            self._checkers.set_racing(self._barrier.members if self.size > 1 else 0)
            self._checkers.state.in_kernel = True
        self._cores.wake(range(self.size), waker, latency)

    def hold(self, count: int) -> None:
        """The first cores that are awake have all asked for one of WAITS, and another has yet to."""
        awake = self._cores.awake
        at_barrier = self._machine.cores[awake[0]].registers[self._machine.lib.REG_A7] == Service.BARRIER
        (self._barrier.waiting if at_barrier else self._left).extend(awake[:count])
        self._cores.waits.update(dict.fromkeys(awake[:count], Wait.BARRIER if at_barrier else Wait.JOIN))
        del awake[:count]

    def _join(self, core: int, _: object) -> None:
        if self.forked:
            self.leave(core)

    def leave(self, core: int) -> bool:
        """A core has finished the forked function. Returns whether it was the last one."""
        self._cores.sleep(core, Wait.JOIN)
        self._left.append(core)
        if len(self._left) < self.size:
            return False
        if self._timing:
            for worker in range(1, self.size):
                self._timing.wake(worker, self._timing.now(core))
                self._timing.sleep(worker, Wait.IDLE)
        self.forked, self._left = False, []
        self._cores.meet(self._barrier.members)
        if self._checkers:
            self._checkers.set_racing(0)
            self._checkers.state.in_kernel = not self.is_in_task
        self._cores.wake([MASTER], core, self._target.barrier_latency)
        return True

    def _lock(self, core: int, _: object) -> None:
        if core == CONTROLLER:
            self._reporter.report(core, BrokenRule(Rule.CONTROLLER_LOCKS))
        self._mutex.lock(core)

    def require_cores(self, core: int, size: int, available: int) -> None:
        if size > available:
            raise self._reporter.stop(core, Stuck(Rule.TEAM_TOO_LARGE, size, available))

    def deadlock(self) -> Stopped:
        """The finding that says which cores wait where."""
        waits = {self._reporter.site(core): wait for core, wait in self._cores.stuck().items()}
        is_unforked = not self.forked and bool(self._barrier.waiting) and not self._machine.state.is_sdk
        facts = Deadlock(waits, self._mutex.holder, tuple(sorted(self._left)), self.size * is_unforked)
        suspects = sorted(waits, key=lambda site: waits[site] is Wait.BARRIER)  # the others keep it shut
        site = next((each for each in suspects if each.frames), [*waits, self._reporter.site(MASTER)][0])
        return Stopped(Finding(facts, site))
