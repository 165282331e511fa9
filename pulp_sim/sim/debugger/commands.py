"""Answers GDB's packets while the program is stopped."""

import os
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from pulp_sim.model.target import CONTROLLER
from pulp_sim.sim.debugger.connection import PACKET_LIMIT, Connection, Disconnected
from pulp_sim.sim.debugger.target import PC, Target

WATCH_KINDS = {"2": "watch", "3": "rwatch", "4": "awatch"}
WATCH_LIMIT = 15  # the stopper's other range is for a wrong value
_FAILED = "E01"
_FEATURES = f"PacketSize={PACKET_LIMIT:x};QStartNoAckMode+;swbreak+"
_FEATURES += "".join(f";qXfer:{what}:read+" for what in ("features", "exec-file", "threads"))


class Watchpoint(NamedTuple):
    kind: str
    address: int
    size: int


@dataclass
class Points:
    breakpoints: set[int] = field(default_factory=set)
    watchpoints: list[Watchpoint] = field(default_factory=list)


class Resume(NamedTuple):
    stepped: int | None = None
    only: frozenset[int] | None = None  # the cores that GDB believes to run, if not all do


class Left(Exception):
    """GDB has detached, or has killed the program."""

    def __init__(self, *, kills: bool) -> None:
        self.kills = kills


def thread_of(core: int) -> str:
    return f"{core + 1:x}"


def _name_of(core: int) -> str:
    return "controller" if core == CONTROLLER else f"core {core}"


class Commands:
    def __init__(
        self,
        connection: Connection,
        target: Target,
        points: Points,
        elf: str,
        awake: Collection[int],
        core: int,
        reply: str,
    ) -> None:
        """`reply` says why `core` has stopped."""
        self._connection, self._target, self._points, self._elf = connection, target, points, elf
        self._awake, self._core, self._stopped, self._reply = awake, core, core, reply
        self._answers: dict[str, Callable[..., str | Resume]] = {
            r"\?": lambda: self._reply,
            r"qSupported.*": lambda: _FEATURES,
            r"qXfer:(features|exec-file|threads):read:[^:]*:(\w+),(\w+)": self._transfer,
            r"qAttached.*": lambda: "1",  # so that quitting GDB lets the program run to its verdict
            r"qC": lambda: f"QC{thread_of(self._stopped)}",
            r"qfThreadInfo": lambda: "m" + ",".join(map(thread_of, target.cores)),
            r"qsThreadInfo": lambda: "l",
            r"QStartNoAckMode": lambda: "OK",
            r"H[gc](-?\w+)": self._select,
            r"T(\w+)": lambda thread: "OK" if int(thread, 16) - 1 in target.cores else _FAILED,
            r"g": lambda: "".join(map(self._register, target.registers)),
            r"G(\w+)": self._set_registers,
            r"p(\w+)": lambda n: self._register(int(n, 16)) if int(n, 16) in target.registers else _FAILED,
            r"P(\w+)=(\w{8})": lambda n, value: self._set_register(int(n, 16), value),
            r"m(\w+),(\w+)": self._read,
            r"M(\w+),\w+:(\w*)": lambda at, data: (
                "OK" if target.write(self._core, int(at, 16), bytes.fromhex(data)) else _FAILED
            ),
            r"([Zz])([0-4]),(\w+),(\w+)": self._point,
            r"vCont\?": lambda: "vCont;c;C;s;S",
            r"vCont;(.+)": self._resume,
            r"c|C\w\w": Resume,
            r"s|S\w\w": lambda: Resume(self._core),
        }

    def serve(self) -> Resume:
        while True:
            packet = self._connection.receive()
            if re.fullmatch(r"D(;\w+)?|k|vKill;\w+", packet):
                if packet != "k":
                    self._connection.send("OK")
                raise Left(kills=packet[0] != "D")
            if isinstance(answer := self._answer(packet), Resume):
                return answer
            self._connection.send(answer)
            self._connection.acknowledges &= packet != "QStartNoAckMode"

    def _answer(self, packet: str) -> str | Resume:
        for pattern, answer in self._answers.items():
            if match := re.fullmatch(pattern, packet):
                try:
                    return answer(*match.groups())
                except (ValueError, OverflowError):
                    raise Disconnected(f"it sent the malformed packet {packet[:40]!r}") from None
        return ""

    def _transfer(self, what: str, offset: str, length: str) -> str:
        if what == "threads":
            rows = (
                f'<thread id="{thread_of(core)}" name="{_name_of(core)}">'
                f"{'' if core in self._awake else 'asleep'}</thread>"
                for core in self._target.cores
            )
            text = f"<threads>{''.join(rows)}</threads>"
        else:
            text = (
                self._target.description() if what == "features" else os.fsencode(self._elf).decode("latin-1")
            )
        start, end = int(offset, 16), int(offset, 16) + min(int(length, 16), PACKET_LIMIT // 2)
        return ("m" if end < len(text) else "l") + text[start:end]

    def _select(self, thread: str) -> str:
        if (core := int(thread, 16) - 1) >= 0 and core not in self._target.cores:
            return _FAILED
        self._core = core if core >= 0 else self._core
        return "OK"

    def _register(self, number: int) -> str:
        return (
            self._target.register(self._core, number, is_awake=self._core in self._awake)
            .to_bytes(4, "little")
            .hex()
        )

    def _set_register(self, number: int, value: str) -> str:
        if number not in self._target.registers:
            return _FAILED
        if number != PC or value != self._register(PC):
            self._target.set_register(self._core, number, int.from_bytes(bytes.fromhex(value), "little"))
        return "OK"

    def _set_registers(self, values: str) -> str:
        for number, value in zip(self._target.registers, re.findall(".{8}", values), strict=False):
            self._set_register(number, value)
        return "OK"

    def _read(self, address: str, size: str) -> str:
        content = self._target.read(self._core, int(address, 16), min(int(size, 16), PACKET_LIMIT // 2))
        return _FAILED if content is None else content.hex()

    def _point(self, action: str, kind: str, address: str, size: str) -> str:
        points, at = self._points, int(address, 16)
        if at + int(size, 16) >= 1 << 32:
            return _FAILED
        if kind not in WATCH_KINDS:
            (points.breakpoints.add if action == "Z" else points.breakpoints.discard)(at)
        elif (
            point := Watchpoint(WATCH_KINDS[kind], at, int(size, 16))
        ) in points.watchpoints and action == "z":
            points.watchpoints.remove(point)
        elif action == "Z":
            if len(points.watchpoints) == WATCH_LIMIT:
                return _FAILED
            points.watchpoints.append(point)
        return "OK"

    def _resume(self, actions: str) -> Resume:
        stepped, cores, is_for_all = None, set(), False
        for action, _, thread in (each.partition(":") for each in actions.split(";")):
            is_for_all |= thread in ("", "-1")
            cores.add(core := self._core if thread in ("", "-1", "0") else int(thread, 16) - 1)
            stepped = core if action[:1] in "sS" and stepped is None else stepped
        return Resume(stepped, None if is_for_all else frozenset(cores))
