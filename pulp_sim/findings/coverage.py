"""Which of the user's code has run: in one case, and in many."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from pulp_sim.model.case import Case


class SourceLine(NamedTuple):
    file: str
    number: int


class Condition(NamedTuple):
    line: SourceLine
    position: int  # among those of its line


class Test(Enum):
    """In the order of the hints in native/source/api.h."""

    EQUALITY = auto()
    ORDER = auto()
    OTHER = auto()
    DIVISION = auto()


class Operands(NamedTuple):
    """In one run: the closest that a comparison had, or the largest dividend with its divisor."""

    test: Test
    left: int
    right: int
    was_true: bool
    was_false: bool


class Reach(NamedTuple):
    """All that an entry point can reach."""

    lines: frozenset[SourceLine]
    outcomes: frozenset[tuple[Condition, bool]]


class Trail(NamedTuple):
    """The lines and the conditions that one plain run has met."""

    reach: Reach
    lines: Sequence[SourceLine]
    conditions: Mapping[Condition, Operands]
    divisions: frozenset[tuple[int, int]]


class Footprint(NamedTuple):
    """What a case has run of the user's binary, and of the source if it ran on the plain build too."""

    case: Case
    program: str  # its digest
    instructions: int  # a bit for each halfword
    trail: Trail | None
    is_clean: bool  # it has no fault that could hide wrong values


@dataclass
class Coverage:
    """Each count is of plain runs. A line or a condition that was never reached has a count of 0."""

    lines: Counter[SourceLine] = field(default_factory=Counter)
    outcomes: Counter[tuple[Condition, bool]] = field(default_factory=Counter)

    @property
    def missed(self) -> list[SourceLine]:
        return sorted(line for line, runs in self.lines.items() if not runs)

    @property
    def ran(self) -> set[SourceLine]:
        return {line for line, runs in self.lines.items() if runs}

    @property
    def covered(self) -> int:
        return len(self.ran)

    def add(self, trail: Trail) -> None:
        self.lines.update(dict.fromkeys(trail.reach.lines.difference(self.lines), 0))
        self.outcomes.update(dict.fromkeys(trail.reach.outcomes.difference(self.outcomes), 0))
        self.lines.update(trail.lines)
        self.outcomes.update((each, True) for each, seen in trail.conditions.items() if seen.was_true)
        self.outcomes.update((each, False) for each, seen in trail.conditions.items() if seen.was_false)

    def merge(self, other: "Coverage") -> None:
        self.lines.update(other.lines)
        self.outcomes.update(other.outcomes)
