"""One fault that a campaign has found: the cases that show it, its smallest case and its pattern."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from pulp_sim.cases.probe import Prober, explained
from pulp_sim.cases.shrinking import with_simplest_values
from pulp_sim.findings.causes import Cause, cause_of, causes, causes_of, merged
from pulp_sim.findings.finding import Finding, Reach
from pulp_sim.findings.identity import Identity
from pulp_sim.fuzz.batch import Outcome
from pulp_sim.fuzz.pattern import Pattern, Patterns
from pulp_sim.fuzz.shrink import Shrinker, size_of
from pulp_sim.fuzz.space import Dice, Space
from pulp_sim.model.case import Case, Params
from pulp_sim.support.errors import Error

_FRESH_INSIDE, _FRESH_OUTSIDE = 12, 18
_REFITS = 4
_DRAWS = 300
# Zeros, ties and loose bounds can hide a wrong term, so a pass on other data says little about a shape.
_TELLING_DATA = "exact", "real", "user"


def case_of(finding: Finding) -> Case:
    assert finding.case
    return finding.case


class Fault:
    def __init__(
        self,
        cause: Cause,
        findings: list[Finding],
        space: Space,
        prober: Prober,
        patterns: Patterns,
        sample: Sequence[Outcome],
    ) -> None:
        self.cause, self.findings, self._sample = cause, findings, sample
        self._space, self._prober, self._patterns = space, prober, patterns
        self.regions: list[tuple[Pattern, bool]] = []  # its shapes are inside or outside each of these
        self.smallest = self._first = min(findings, key=self._size)
        self.needs_values = False
        self.pattern: Pattern | None = None
        self._edge: list[Params] = []
        self.absorbed: list[Fault] = []

    def _size(self, finding: Finding) -> tuple[bool, bool, object]:
        """The user's binary comes first. Then exact data does, so that a fault of a shape is not taken for
        one of values."""
        case = case_of(finding)
        return finding.from_source, case.data != "exact", size_of(self._space.point(case.params))

    def _allows(self, shapes: Sequence[Params]) -> list[bool]:
        columns = self._patterns.columns(shapes) if self.regions else {}
        masks = [pattern.holds(columns) == inside for pattern, inside in self.regions]
        return [all(mask[n] for mask in masks) for n in range(len(shapes))]

    def _shows(self, case: Case) -> Finding | None:
        if not self._allows([case.params])[0]:
            return None
        shows = self._prober.shows(lambda f: self.cause in causes_of(f), from_source=self._first.from_source)
        return shows(case)

    @property
    def failing(self) -> list[Params]:
        return [case_of(finding).params for finding in self.findings]

    @property
    def _needs_large_shapes(self) -> bool:
        return all(case_of(finding).fills_memory for finding in self.findings)

    def passing(self, *, telling: bool = False) -> list[Params]:
        """The sampled shapes on which it did not occur, even as a symptom of another fault.

        With `telling`, only those where nothing could have hidden it.
        """
        return [
            case.params
            for case, findings in self._sample
            if not any(
                cause_of(each) == self.cause for finding in findings for each in (finding, *finding.symptoms)
            )
            and not (case.binary_only and self._first.from_source)
            and (not telling or (case.data in _TELLING_DATA and not (findings and self.smallest.is_outcome)))
        ]

    def shrink(self, spare_runs: int) -> None:
        self._prober.renew_budget()
        shrinker = Shrinker(self._space, self.smallest, self._shows)
        try:
            shrinker.run(spare_runs)
        finally:
            self.smallest, self.needs_values, self._edge = (
                shrinker.best,
                shrinker.needs_values,
                shrinker.failing,
            )
        if self.needs_values:
            self.smallest = with_simplest_values(self._space.op, self.smallest, self._shows)

    def confirm(self) -> None:
        """The search cuts corners in naming the line at fault, so the smallest case is run once more."""
        case = case_of(self.smallest)
        found = (
            each for each in causes(self._prober.runner.run(case).findings) if self.cause in causes_of(each)
        )
        self.smallest = explained(self._prober.runner, replace(next(found, self.smallest), case=case))

    def split_off(self, region: Pattern) -> "Fault | None":
        """A fault of the failing shapes outside the region, if there are any. This one is left as it is."""
        inside = region.holds(self._patterns.columns(self.failing))
        if not (rest := [finding for finding, holds in zip(self.findings, inside, strict=True) if not holds]):
            return None
        other = Fault(self.cause, rest, self._space, self._prober, self._patterns, self._sample)
        other.regions = [*self.regions, (region, False)]
        return other

    def keep_inside(self, region: Pattern) -> None:
        self.regions = [*self.regions, (region, True)]
        self.findings = [
            finding for finding, kept in zip(self.findings, self._allows(self.failing), strict=True) if kept
        ]
        self._edge = [shape for shape, kept in zip(self._edge, self._allows(self._edge), strict=True) if kept]

    def fitted_pattern(self) -> Pattern | None:
        return self._patterns.necessary(self.failing, self.passing(), self._edge)

    def find_pattern(self) -> None:
        """A pattern stands if fresh shapes just outside it pass, and one inside it fails."""
        if self._needs_large_shapes:
            return
        self._prober.renew_budget()
        dice = Dice(f"{self._space.seed} pattern")
        for _ in range(_REFITS):
            if not (pattern := self.fitted_pattern()):
                return
            fresh = list(dict.fromkeys(self._variations(dice)))
            holds = [
                each.holds(self._patterns.columns([case.params for case in fresh]))
                for each in pattern.conditions
            ]
            inside = [case for n, case in enumerate(fresh) if all(mask[n] for mask in holds)]
            outside = [[case for n, case in enumerate(fresh) if not mask[n]] for mask in holds]
            tried = (case for cases in outside for case in cases[: _FRESH_OUTSIDE // len(holds)])
            if against := [case.params for case in tried if self._shows(case)]:
                self._edge += against
            else:
                self.pattern = pattern if any(map(self._shows, inside[:_FRESH_INSIDE])) else None
                return

    def _variations(self, dice: Dice) -> Iterator[Case]:
        """Shapes that differ from a failing one in one number. Those are the hardest test of a pattern."""
        space, known = self._space, set(self.failing)
        bases = [case_of(finding) for finding in (self.smallest, *sorted(self.findings, key=self._size)[:12])]
        free = [n for n, axis in enumerate(space.axes) if len(axis.values) > 1]
        for _ in range(_DRAWS * bool(free)):
            base, axis = dice.pick(bases), dice.pick(free)
            point = list(space.point(base.params))
            point[axis] = dice.below(max(space.axes[axis].usual, point[axis] + 1))
            with contextlib.suppress(Error):
                if (params := space.params(tuple(point))) not in known:
                    yield replace(base, params=params, inputs=None)

    def finding(self, uncounted: Callable[[Identity], int]) -> Finding:
        others = [*self.findings, *(finding for fault in self.absorbed for finding in fault.findings)]
        whole, start = merged(self.smallest, others), case_of(self._first).params
        count = sum(f.count for f in self.findings) + sum(map(uncounted, {f.identity for f in self.findings}))
        always = len(self.findings) >= 10 and not self.passing(telling=True) and not self.needs_values
        reach = str(self.pattern) if self.pattern else Reach.EVERY_SHAPE if always else None
        if self._needs_large_shapes:
            reach = Reach.LARGEST_SHAPES
        shrunk_from = start if start != case_of(whole).params else None
        return replace(whole, count=count, reach=reach, shrunk_from=shrunk_from)
