"""Which observers a run has."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Observing:
    checks: bool = True
    timing: bool = False
    floats: bool = False
    trace: tuple[str, Callable[[str], None]] | None = None  # a function, and where its trace goes
