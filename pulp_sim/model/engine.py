"""The choice of an engine. It rests on counts of instructions, never on the clock, so a run is repeatable."""

import math
import os
from collections.abc import Collection
from typing import NamedTuple

from pulp_sim.support.errors import Error, unknown

ENGINES = "auto", "unicorn", "native"


class Engine(NamedTuple):
    """How many instructions a loaded program runs on each tier, before it moves up to the next."""

    on_unicorn: float
    interpreted: float  # before its hot code is first translated; 0 translates all of it at once
    demands_unicorn: bool = False  # otherwise code that Unicorn cannot run skips that tier


NATIVE = Engine(0, 2_000_000)
# A short run must not wait for a compiler, which takes about as long as the interpreter does for so many.
INTERPRETER_FIRST = Engine(0, 50_000_000)
UNICORN_FIRST = INTERPRETER_FIRST._replace(on_unicorn=1_000_000)
UNICORN = INTERPRETER_FIRST._replace(on_unicorn=math.inf)

# PULP_SIM_ENGINE says what "auto" means. The last two are for testing each native tier alone.
_BY_NAME = {
    "unicorn": UNICORN,
    "native": NATIVE,
    "interpreter": Engine(0, math.inf),
    "translator": Engine(0, 0),
}


def choose_engine(name: str = "auto", *, auto: Engine = UNICORN_FIRST) -> Engine:
    if not isinstance(name, str) or name not in ENGINES:
        raise Error(unknown("engine", str(name), ENGINES))
    if name == "unicorn":
        return UNICORN._replace(demands_unicorn=True)
    if name == "auto" and (name := os.environ.get("PULP_SIM_ENGINE") or name) not in ("auto", *_BY_NAME):
        raise Error(f"PULP_SIM_ENGINE: {unknown('engine', name, ['auto', *_BY_NAME])}")
    return _BY_NAME.get(name, auto)


def describe_engines(used: Collection[str]) -> str | None:
    """As in the JSON: "unicorn", "native" or "unicorn+native"."""
    return "+".join(name for name in ENGINES if name in used) or None
