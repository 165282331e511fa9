"""Places in the user's source."""

from dataclasses import dataclass
from typing import NamedTuple

from pulp_sim.support.text import short_path


@dataclass(frozen=True)
class Frame:
    function: str
    file: str | None = None
    line: int | None = None
    inlined: bool = False
    approximate: bool = False  # the optimiser left the instruction no line, so it is that of the one before

    def __str__(self) -> str:
        if self.file is None:
            return self.function
        return f"{'near ' * self.approximate}{short_path(self.file)}:{self.line} in {self.function}"


class Line(NamedTuple):
    """Code without debug information has only its function."""

    file: str
    number: int
    function: str


@dataclass(frozen=True)
class Site:
    """A core (None for the controller) and its call chain, innermost frame first."""

    core: int | None = None
    frames: tuple[Frame, ...] = ()

    @property
    def who(self) -> str:
        return "the controller" if self.core is None else f"core {self.core}"

    @property
    def line(self) -> Line:
        top = self.frames[0] if self.frames else Frame("")
        return Line(top.file or "", top.line or 0, top.function)

    def __str__(self) -> str:
        return f"{self.who}, {self.frames[0]}" if self.frames else self.who
