"""What the timing model counted in one run."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from pulp_sim.model.finding import Frame

DMA_TRACK = -1


class Span(NamedTuple):
    track: int  # a core, or DMA_TRACK
    name: str
    start: int
    end: int


class ProfileRow(NamedTuple):
    where: Frame
    cycles: int
    instructions: int


@dataclass(frozen=True)
class Cycles:
    total: int
    active: list[int]  # of each cluster core, asleep at no barrier
    shares: dict[str, int]  # summed over the cluster's cores; they add up to `total` for each core
    timeline: list[Span] = field(repr=False)
    _frames_at: Callable[[int], tuple[Frame, ...]] = field(repr=False)
    _by_address: dict[int, tuple[int, int]] = field(repr=False)

    @property
    def imbalance(self) -> float:
        """How much longer the busiest core works than the average one, as a fraction."""
        return max(self.active) * len(self.active) / sum(self.active) - 1 if any(self.active) else 0.0

    def profile(self, *, by_line: bool) -> list[ProfileRow]:
        cycles: Counter[Frame] = Counter()
        instructions: Counter[Frame] = Counter()
        for pc, (spent, executed) in self._by_address.items():
            inner = self._frames_at(pc)
            where = (
                Frame(inner[0].function, inner[0].file, inner[0].line)
                if by_line
                else Frame(inner[-1].function)
            )
            cycles[where] += spent
            instructions[where] += executed
        return [ProfileRow(where, spent, instructions[where]) for where, spent in cycles.most_common()]
