"""Stands in for the engine in the scheduler's loop, and stops the program where GDB or a finding asks."""

from collections.abc import Callable, Sequence
from typing import Any

from pulp_sim.build import host
from pulp_sim.findings.facts import WrongValue
from pulp_sim.findings.finding import Finding
from pulp_sim.findings.identity import Identity
from pulp_sim.findings.kinds import WARNINGS, Kind
from pulp_sim.findings.result import Result
from pulp_sim.model.target import CONTROLLER
from pulp_sim.sim.debugger.commands import Commands, Left, Points, Resume, thread_of
from pulp_sim.sim.debugger.connection import Connection, Disconnected
from pulp_sim.sim.debugger.target import Target
from pulp_sim.sim.machine.chip import Chip
from pulp_sim.sim.observers.checkers import Checkers

_SIGINT, _SIGILL, _SIGTRAP, _SIGABRT, _SIGSEGV = 2, 4, 5, 6, 11
_SIGNALS = {Kind.ILLEGAL_INSTRUCTION: _SIGILL} | dict.fromkeys(
    (Kind.OUT_OF_BOUNDS, Kind.USE_AFTER_FREE, Kind.INPUT_MODIFIED, Kind.STACK_OVERFLOW), _SIGSEGV
)
_SECONDS_TO_RECONNECT = 3


class Debugger:
    def __init__(
        self, connection: Connection, elf: str, rehearsal: Result, calls: int, tell: Callable[[str], None]
    ) -> None:
        """The `rehearsal` is a run without GDB. Only reruns can tell which suspicions are findings."""
        self._connection, self._elf, self._tell, self._calls_left = connection, elf, tell, calls
        self._expected = [each for each in rehearsal.findings if each.kind is not Kind.HANG]
        self._is_foreseen = not rehearsal.hung
        self._shown: set[object] = set()
        self._points, self._marked = Points(), set[int]()
        self._resume: Resume | None = None  # None until GDB has first let the program run
        self._has_stepped = False
        self._due: tuple[int, str, Finding | None] | None = None  # a core, why it stopped, and a wrong value
        self._observed: dict[
            int, int
        ] = {}  # by core, an instruction that the observers have seen but not run
        self._chip: Chip
        self._stopper: Any = None
        self._is_gone = False

    def attach(self, chip: Chip, checkers: Checkers | None) -> None:
        """For one run."""
        self._chip, self._machine, self._checkers = chip, chip.machine, checkers
        self._target, self._observed = Target(chip), {}
        if self._stopper is None:
            self._stopper = host.ffi().new("Stopper *")
            chip.lib.stopper_open(self._stopper)
            self._machine.add_observer(self._stopper)
        self._stopper.sightings_seen = 0
        self._wrong = self._wrong_value() if self._calls_left == 1 else None
        self._arm()

    def _wrong_value(self) -> tuple[Finding, int] | None:
        """A wrong value that nothing else explains, and the address of its first element."""
        machine = self._machine
        blocks = {
            b.name: b for r in machine.memory.regions for b in machine.objects.live(r, machine.lib.USE_OUTPUT)
        }
        for each in self._expected if all(each.is_outcome for each in self._expected) else ():
            if (
                isinstance(facts := each.facts, WrongValue)
                and each.site.frames
                and (block := blocks.get(facts.output))
            ):
                return each, block.address + facts.mismatch.first * block.item_size
        return None

    def _arm(self, *, is_on: bool = True) -> None:
        machine, stopper, checkers = self._machine, self._stopper, self._checkers
        is_on, trait = is_on and not self._is_gone, machine.lib.TRAIT_BREAKPOINT
        ranges = [
            (at, at + size, kind != "watch", kind != "rwatch") for kind, at, size in self._points.watchpoints
        ]
        ranges += [(self._wrong[1], self._wrong[1] + 1, False, True)] if self._wrong else []
        stopper.watched[0 : len(ranges)], stopper.watched_count = ranges, len(ranges) * is_on
        ffi = host.ffi()
        stopper.sighting_count = (
            ffi.addressof(checkers.state, "sighting_count") if checkers and is_on else ffi.NULL
        )
        for address in self._marked:
            machine.instruction(address).traits &= ~trait
        wanted = filter(machine.holds_code, self._points.breakpoints if is_on else ())
        # The SDK's allocator is watched through breakpoints too, and those stay.
        self._marked = {address for address in wanted if not machine.instruction(address).traits & trait}
        for address in self._marked:
            machine.instruction(address).traits |= trait

    def turn(self, core: int, budget: int) -> None:
        """In place of the scheduler's own. It may run nothing, so that another core is chosen."""
        machine, state = self._machine, self._machine.state
        was_stopped = self._stop_if_due(core)
        stepped = self._resume and self._resume.stepped
        is_timed = any(state.observers[n].next_core for n in range(state.observer_count))
        if goes_first := stepped != core and stepped in self._chip.awake and not is_timed:
            machine.lib.cores_go_first(self._chip.state, stepped)
        if was_stopped or goes_first:
            state.stop, state.budget = machine.lib.STOP_QUANTUM, budget
            return
        before, observers = machine.cores[core].instructions, state.observer_count
        is_observed = self._observed.pop(core, None) == machine.cores[core].pc
        state.observer_count = 0 if is_observed else observers
        machine.cores[core].passes_breakpoint |= is_observed and self._is_marked(machine.cores[core].pc)
        self._stopper.has_stopped = False
        machine.lib.run_one_turn(self._chip.run, core, 1 if is_observed or stepped == core else budget)
        state.observer_count = observers
        self._after_turn(core)
        state.budget = budget - (machine.cores[core].instructions - before)
        self._has_stepped |= stepped == core and state.budget < budget

    def _is_marked(self, pc: int) -> bool:
        machine = self._machine
        return machine.holds_code(pc) and bool(machine.instruction(pc).traits & machine.lib.TRAIT_BREAKPOINT)

    def _after_turn(self, core: int) -> None:
        machine, state, lib = self._machine, self._machine.state, self._machine.lib
        pc, only = machine.cores[core].pc, self._resume and self._resume.only
        # GDB expects no news of a core that it has not resumed. It runs only since the others wait for it.
        is_resumed = not only or core in only
        if state.stop == lib.STOP_BREAKPOINT and pc in self._points.breakpoints:
            if pc in self._marked:
                state.stop, machine.cores[core].passes_breakpoint = lib.STOP_QUANTUM, not is_resumed
            self._due = (core, "swbreak:;", None) if is_resumed else None
        elif self._stopper.has_stopped:
            state.stop, self._observed[core] = lib.STOP_QUANTUM, pc
            machine.cores[core].instructions -= 1
            if 0 <= (hit := self._stopper.hit) < len(self._points.watchpoints):
                kind, address, _ = self._points.watchpoints[hit]
                self._due = (core, f"{kind}:{address:x};", None) if is_resumed else None
            elif hit >= 0 and self._wrong and machine.objects.site_at(core, [pc]) == self._wrong[0].site:
                self._due, self._wrong = (core, "", self._wrong[0]), None

    def _news(self) -> list[Finding]:
        """The findings that the run has made since it was last asked."""
        seen = []
        if (checkers := self._checkers) and checkers.state.sighting_count > self._stopper.sightings_seen:
            self._stopper.sightings_seen = checkers.state.sighting_count
            seen = [*checkers.findings(), *checkers.undefined_reads()]
        expected = {_identity(each): each for each in self._expected}
        return [
            expected.get(_identity(each), each)
            for each in seen
            if _identity(each) not in self._shown
            and (
                _identity(each) in expected
                or not (self._is_foreseen or each.kind in (*WARNINGS, Kind.UNINITIALISED))
            )
        ]

    def _stop_if_due(self, core: int) -> bool:
        due, self._due = self._due, None
        if self._is_gone:
            return False
        resume = self._resume
        try:
            is_interrupted = self._connection.is_interrupted()
        except Disconnected as reason:
            is_interrupted = self._lose(reason)
        if found := [*filter(None, [due and due[2]]), *self._news()]:
            self._stop_at(found, due[0] if due else self._machine.state.core)
        elif due:
            self._stop(due[0], _SIGTRAP, due[1])
        elif resume is None or is_interrupted:
            self._stop(core, _SIGINT if resume else _SIGTRAP)
        elif self._has_stepped and resume.stepped is not None and resume.stepped in self._chip.awake:
            self._stop(resume.stepped, _SIGTRAP)
        else:
            return False
        return True

    def _stop_at(self, findings: Sequence[Finding], core: int) -> None:
        self._shown.update(map(_identity, findings))
        text = "".join(f"\n{finding}\n" for finding in findings)
        self._stop(core, _SIGNALS.get(findings[0].kind, _SIGABRT), text=text)

    def _stop(self, core: int, signal: int, reason: str = "", text: str = "") -> None:
        reply, connection = f"T{signal:02x}{reason}thread:{thread_of(core)};", self._connection
        is_awaited = self._resume is not None and connection.is_open
        while not self._is_gone:
            try:
                if is_awaited:
                    is_awaited = False
                    for line in text.splitlines(keepends=True):
                        connection.send("O" + line[:1000].encode(errors="backslashreplace").hex())
                    connection.send(reply)
                elif not connection.is_open:
                    connection.accept(None)
                self._resume = Commands(
                    connection, self._target, self._points, self._elf, self._chip.awake, core, reply
                ).serve()
                break
            except Disconnected as error:
                self._lose(error)
            except Left as left:
                self._is_gone = True
                connection.close()
                if left.kills:
                    raise KeyboardInterrupt from None
        if self._target.is_changed:  # the rehearsal no longer says what will happen
            self._expected, self._is_foreseen, self._wrong = [], False, None
        self._has_stepped = False
        self._resume = None if self._is_gone else self._resume
        self._arm()

    def _lose(self, reason: Disconnected) -> bool:
        """Returns whether another client has taken over, as GDB does after an editor probes the port."""
        self._connection.drop()
        self._points, self._resume = Points(), None
        self._is_gone = not self._connection.accept(_SECONDS_TO_RECONNECT)
        self._tell(f"the client is disconnected: {reason}{'; the program runs on' * self._is_gone}")
        self._arm()
        return not self._is_gone

    def end_of_run(self, fatal: Finding | None) -> None:
        """One last stop, while the memory is still there, for what has not been shown."""
        self._calls_left -= 1
        found = [
            *self._news(),
            *filter(None, [fatal]),
            *self._expected * (self._calls_left == 0 and not fatal),
        ]
        if (
            found := [*{_identity(f): f for f in found if _identity(f) not in self._shown}.values()]
        ) and not self._is_gone:
            core = self._machine.state.core if not fatal else CONTROLLER if fatal.core is None else fatal.core
            self._machine.cores[core].after_service = 0
            self._stop_at(found, core)
        self._arm(is_on=False)

    def finish(self, status: int) -> None:
        try:
            if self._connection.is_open:
                self._connection.send(f"W{status & 0xFF:02x}")
        except Disconnected:
            pass
        finally:
            self._connection.close()


def _identity(finding: Finding) -> Identity:
    """The rehearsal's findings have their case, and those of the run under GDB have none yet."""
    return finding.identity._replace(scope=None)
