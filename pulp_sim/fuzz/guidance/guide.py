"""Decides how many of a campaign's cases the code chooses, and which."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from pulp_sim.cases.plain import plain_cost
from pulp_sim.findings.coverage import Footprint
from pulp_sim.fuzz.dice import Dice
from pulp_sim.fuzz.guidance.corpus import Corpus
from pulp_sim.fuzz.guidance.goals import Goals
from pulp_sim.fuzz.space import Space
from pulp_sim.model.case import Case

_SHARE = 0.5  # at most so many for each case that is drawn
_AT_ONCE = 12
# For all tries at goals. Beyond it, only one that reaches new code runs plain at once.
_PLAIN_COST_PER_DRAW = 10_000


class Guide:
    def __init__(self, space: Space) -> None:
        self._op, dice = space.op, Dice(f"{space.seed} {space.op.name} guide")
        self._goals, self._corpus = Goals(space), Corpus(space, dice)
        self._chosen = 0
        self._plain_cost = 0
        self._unobserved: list[Case] = []  # tries that ran without the plain build

    @property
    def latest_gain(self) -> int:
        """How many cases had run when one last reached new code."""
        return self._corpus.latest_gain

    def learn(self, footprints: Sequence[Footprint], *, is_repeat: bool) -> None:
        for each in footprints:
            if each.trail and not each.case.earlier:
                self._goals.learn(each.case, each.program, each.trail)
            if not (is_repeat or each.case.earlier):
                self._corpus.learn(each)

    def next_cases(self, drawn: int, room: float) -> list[Case]:
        """A few, which have to run before it chooses more."""
        count = int(max(0, min(_AT_ONCE, room, _SHARE * drawn - self._chosen)))
        cases = list(islice(self._tries(drawn), count))
        cases += islice(self._corpus.variations(), count - len(cases))
        self._chosen += len(cases)
        return cases

    def _tries(self, drawn: int) -> Iterator[Case]:
        """They run plain, since the optimiser may have joined the next condition with this one."""
        for case in self._goals.tries():
            is_plain = self._pays_for(case, drawn)
            self._unobserved += [case] * (not is_plain)
            yield replace(case, binary_only=not is_plain)
        # Only a plain run shows why a try has missed its goal.
        self._unobserved = sorted(filter(self._goals.may_repair, self._unobserved), key=self._cost)
        while self._unobserved and self._pays_for(self._unobserved[0], drawn):
            yield replace(self._unobserved.pop(0), binary_only=False)

    def _cost(self, case: Case) -> int:
        return plain_cost(self._op, case)

    def _pays_for(self, case: Case, drawn: int) -> bool:
        total = self._plain_cost + self._cost(case)
        if is_affordable := total <= _PLAIN_COST_PER_DRAW * drawn:
            self._plain_cost = total
        return is_affordable
