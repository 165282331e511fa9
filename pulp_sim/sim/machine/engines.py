"""Moves a machine from Unicorn to the interpreter and on to translated code, as its Engine says."""

import functools
import math
import weakref
from typing import Any

from pulp_sim.build import host, tools
from pulp_sim.isa.sets import STANDARD
from pulp_sim.model.engine import Engine
from pulp_sim.sim.machine.machine import Machine
from pulp_sim.sim.machine.translation.setting import Setting
from pulp_sim.sim.machine.translation.translator import Translator
from pulp_sim.support import clock
from pulp_sim.support.errors import Error
from pulp_sim.support.validate import LARGEST

_SLOWDOWN_BY_TIMING = 4  # of the interpreter, so the compiler pays off that much sooner
_loaded: list[Any] = []  # cffi closes a library that nothing refers to


@functools.cache
def unicorn_library() -> Any:
    unicorn, ffi = tools.package_directory("unicorn"), host.ffi()
    try:
        _loaded.append(ffi.dlopen(str(unicorn / "lib" / "libunicorn.so.2"), ffi.RTLD_GLOBAL | ffi.RTLD_NOW))
    except OSError as error:
        raise Error(f"cannot load Unicorn: {error}") from None
    return host.load("engines/unicorn/*.c", unicorn / "include")


class Engines:
    def __init__(self, machine: Machine, engine: Engine, setting: Setting | None) -> None:
        """Without a `setting`, an observer needs every instruction, and nothing is translated."""
        self._machine, self._state, self._setting = machine, machine.state, setting
        self._interval = engine.interpreted if setting else math.inf
        if setting and setting.timing >= 0:
            self._interval /= _SLOWDOWN_BY_TIMING
        self._translator: Translator | None = None
        self.current = "unicorn"
        self.notes: list[str] = []
        self.close: Any = lambda: None
        suits_unicorn = machine.isa == STANDARD and not machine.program.has_devices
        if engine.demands_unicorn and not suits_unicorn:
            what = "code that uses a device's registers" if machine.isa == STANDARD else f"{machine.isa} code"
            raise Error(f"Unicorn cannot run {what}; use the native engine, or leave the choice at auto")
        if engine.on_unicorn and suits_unicorn:
            self.close = weakref.finalize(self, unicorn_library().unicorn_close, self._state)
            self._state.run_turn = unicorn_library().unicorn_run_turn
            self._state.until_review = min(engine.on_unicorn, LARGEST)
        else:
            self.review()

    def review(self) -> None:
        """Call it between turns, when the machine's `until_review` has run out."""
        with clock.stopped():
            if is_first := self.current == "unicorn":
                self.close()
                native = host.load_interpreter(self._machine.isa)
                native.install_reaches(self._state)
                self._state.run_turn = native.interpreter_run_turn
                self.current = "native"
            if self._interval < math.inf:
                self._translate(is_first)
        self._state.until_review = int(min(self._interval or math.inf, LARGEST))

    def _translate(self, is_first: bool) -> None:
        machine = self._machine
        assert self._setting
        try:
            self._translator = self._translator or Translator(
                self._state, machine.decoded, machine.program.image.code, machine.isa, self._setting
            )
            if is_first and self._interval:
                self._translator.load_cached()
            else:
                self._translator.translate(everything=not self._interval)
                self._interval *= 2  # so that compiling takes an ever smaller share of a long run
        except (Error, OSError) as error:
            reason = " ".join(str(error).splitlines()[:2])
            self.notes.append(f"hot code could not be translated, so it was interpreted: {reason}")
            self._interval = math.inf
