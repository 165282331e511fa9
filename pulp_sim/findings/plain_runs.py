"""How much of a workflow the plain build has checked."""

from enum import Enum, auto
from typing import NamedTuple


class Obstacle(Enum):
    NO_SOURCES = auto()
    FILE_NOT_COMPILED = auto()  # the user's own object stands in for it
    NOT_BUILT = auto()
    NOT_RUN = auto()
    OUT_OF_STACK = auto()


class Gap(NamedTuple):
    obstacle: Obstacle
    file: str = ""
    error: str = ""


class PlainRuns(NamedTuple):
    runs: int = 0
    unfinished: int = 0
    instructions: int = 0
    gaps: tuple[Gap, ...] = ()

    def joined(self, earlier: "PlainRuns | None") -> "PlainRuns":
        if earlier is None:
            return self
        return PlainRuns(
            earlier.runs + self.runs,
            earlier.unfinished + self.unfinished,
            earlier.instructions + self.instructions,
            tuple({gap[:2]: gap for gap in (*earlier.gaps, *self.gaps)}.values()),
        )
