"""One fault that a campaign has found: the cases that show it, its smallest case and its pattern."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pulp_sim.cases.probe import Prober, explained
from pulp_sim.cases.shrinking import with_simplest_values
from pulp_sim.findings.causes import Cause, cause_of, causes, causes_of, merged
from pulp_sim.findings.finding import Finding, Needs, Reach
from pulp_sim.findings.identity import Identity
from pulp_sim.fuzz.batch import Outcome
from pulp_sim.fuzz.call_pattern import CallPattern, Switch, as_placed
from pulp_sim.fuzz.call_shrink import CallShrinker, with_same_shares
from pulp_sim.fuzz.dice import Dice
from pulp_sim.fuzz.fresh import fresh_cases, in_proportion, past_unusual_sizes
from pulp_sim.fuzz.pattern import Columns, Pattern, Patterns, conjunction
from pulp_sim.fuzz.shrink import SEED_STEP, Shrinker, size_of
from pulp_sim.fuzz.space import Space
from pulp_sim.model.case import Case, Params
from pulp_sim.model.values import Array
from pulp_sim.ops.param import DTYPE

_FRESH_INSIDE, _FRESH_OUTSIDE = 12, 18
_REFITS = 4
_BASES, _TRIES_FOR_EACH = 12, 3
_GAPS_IN_A_REGION = 0.25  # the share of its fresh shapes that may pass
_VARIED_TRIED = 16
_VALUES_OF_A_SWITCH = 32  # that are tried on the smallest case
_DRAWS_AT_THE_EDGE, _FAILING_AT_THE_EDGE = 16, 12
_PART_OF_A_LARGE_SHAPE = 4  # a case that has shrunk by more does not fill the memory
# Zeros, ties and loose bounds can hide a wrong term, so a pass on other data says little about a shape.
_TELLING_DATA = "exact", "real", "user"


def case_of(finding: Finding) -> Case:
    assert finding.case
    return finding.case


def _writer(finding: Finding) -> str:
    return next((frame.function for frame in finding.site.frames if not frame.inlined), "")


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
        self.writers: list[tuple[str, bool]] = []  # it is or is not each of these functions that stores it
        self.smallest = self._first = min(findings, key=self._size)
        self.needs_values = False
        self.call_pattern: CallPattern | None = None
        self.pattern: Pattern | None = None
        self._edge: list[Params] = []
        self._set_aside: list[Finding] = []
        self.absorbed: list[Fault] = []

    def _size(self, finding: Finding) -> tuple[bool, bool, bool, object]:
        """The user's binary comes first. Then exact data and usual calls do, so that a fault of a shape is
        not taken for another."""
        case = case_of(finding)
        return (
            finding.from_source,
            case.data != "exact",
            case.variation != self._space.usual_call(case.step),
            size_of(self._space.point(case.params)),
        )

    def _allows(self, shapes: Sequence[Params]) -> list[bool]:
        columns = self._patterns.columns(shapes) if self.regions else {}
        masks = [pattern.holds(columns) == inside for pattern, inside in self.regions]
        return [all(mask[n] for mask in masks) for n in range(len(shapes))]

    def _shows(self, case: Case) -> Finding | None:
        if not self._allows([case.params])[0]:
            return None
        shows = self._prober.shows(lambda f: self.cause in causes_of(f), from_source=self._first.from_source)
        found = shows(case)
        return (
            found
            if found and all((_writer(found) == name) == is_it for name, is_it in self.writers)
            else None
        )

    @property
    def failing(self) -> list[Params]:
        return [case_of(finding).params for finding in self.findings]

    @property
    def _needs_large_shapes(self) -> bool:
        size, cases = self._space.op.size, list(map(case_of, self.findings))
        smallest = size(case_of(self.smallest).params)
        return all(
            case.fills_memory and smallest * _PART_OF_A_LARGE_SHAPE >= size(case.params) for case in cases
        )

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
            and (not self.call_pattern or self.call_pattern.allows(case))
            and (not telling or (case.data in _TELLING_DATA and not (findings and self.smallest.is_outcome)))
        ]

    def shrink(self, spare_runs: int) -> None:
        self._prober.renew_budget()
        self._shrink_call()
        shrinker = Shrinker(self._space, self.smallest, self._shows)
        try:
            shrinker.run(spare_runs)
        finally:
            self.smallest, self.needs_values, self._edge = (
                shrinker.best,
                shrinker.needs_values,
                shrinker.failing,
            )
        equivalents = with_same_shares(self._space, case_of(self.smallest))
        if found := next(filter(None, map(self._shows, equivalents)), None):
            self.smallest = found  # it needs a certain share of the work, and not those cores
            self.shrink(spare_runs)
            return
        self._shrink_call()  # on its new shape, packed tensors lie elsewhere
        case = case_of(self.smallest)
        switches = {name: self._switch(case, name) for name, _ in case.variation.fields}
        self.call_pattern = CallPattern(self._space.op, case, self._space.usual_call(case.step), switches)
        if self.needs_values:
            self.smallest = with_simplest_values(self._space.op, self.smallest, self._shows)

    def _shrink_call(self) -> None:
        usual = self._space.usual_call(case_of(self.smallest).step)
        self.smallest = CallShrinker(self.smallest, usual, self._shows).run()

    def _switch(self, case: Case, name: str) -> Switch:
        assert self._space.calls
        values = self._space.calls.variations.switches(case.step, case.params)[name]
        failing = {dict(each.variation.fields).get(name) for each in (case, *map(case_of, self.findings))}
        for value in values[1:_VALUES_OF_A_SWITCH]:
            fields = dict(case.variation.fields) | {name: value}
            if value not in failing and self._shows(
                case.varied(case.variation._replace(fields=tuple(fields.items())))
            ):
                failing.add(value)
        return Switch(values, [value for value in values[1:] if value in failing])

    def split_by_call(self) -> "Fault | None":
        """Another fault, shrunk, that shows on calls of another kind. This one gives up those findings."""
        if pattern := self.call_pattern:
            rest = [each for each in self.findings if not pattern.allows(as_placed(each))]
        else:
            rest = self._needing_its_call()
        if not 0 < len(rest) < len(self.findings):
            return None
        other = self._with(rest)
        other.shrink(0)
        if not pattern:
            if not (own := other.call_pattern):
                return None
            other.findings = [each for each in self.findings if own.allows(as_placed(each))]
        moved = set(map(id, other.findings))
        if not moved or len(moved) == len(self.findings):
            return None
        self.findings = [each for each in self.findings if id(each) not in moved]
        return other

    def _needing_its_call(self) -> list[Finding]:
        """One of the smallest varied cases that passes on the usual call, if there is one."""
        self._prober.renew_budget()
        usual = self._space.usual_call(case_of(self.smallest).step)
        varied = (each for each in self.findings if case_of(each).variation != usual)
        for finding in sorted(varied, key=self._size)[:_VARIED_TRIED]:
            if self._prober.run(case_of(finding).varied(usual)) == []:
                return [finding]
        return []

    def set_aside_other_cores(self) -> None:
        """Sizes are shared out among the cores, so a pattern of shapes is for the usual number."""
        usual = [each for each in self.findings if not case_of(each).variation.usual_cores]
        if usual and not case_of(self.smallest).variation.usual_cores:
            self._set_aside = [each for each in self.findings if case_of(each).variation.usual_cores]
            self._sample = [each for each in self._sample if not each.case.variation.usual_cores]
            self.findings = usual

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
        other = self._with(rest)
        other.regions.append((region, False))
        return other

    def _with(self, findings: list[Finding]) -> "Fault":
        other = Fault(self.cause, findings, self._space, self._prober, self._patterns, self._sample)
        other.regions, other.writers = [*self.regions], [*self.writers]
        return other

    def split_by_writer(self) -> "Fault | None":
        """Another fault, shrunk, whose wrong values another function stores. This one gives up those.

        Functions that a switch chooses between, such as the variants of a matmul, get the same data.
        """
        own = _writer(self.smallest)
        rest = [f for f in self.findings if _writer(f) not in (own, "") and not case_of(f).variation.fields]
        if not own or not rest or case_of(self.smallest).variation.fields:
            return None
        other = self._with(rest)
        other.writers.append((own, False))
        other.shrink(0)
        if other.needs.path == self.needs.path and other.needs.numbers <= self.needs.numbers:
            return None
        moved = set(map(id, rest))
        self.findings = [each for each in self.findings if id(each) not in moved] or [self.smallest]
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
        """A condition stands if fresh shapes just outside it pass, and one inside the pattern fails."""
        if self._needs_large_shapes:
            return
        self._prober.renew_budget()
        dice = Dice(f"{self._space.seed} pattern")
        for refits_left in reversed(range(_REFITS)):
            if not (pattern := self.fitted_pattern()):
                return
            cases = self._tests_of(pattern, dice)
            columns, known = self._columns(cases), len(self._edge)
            count, standing = _FRESH_OUTSIDE // len(pattern.conditions), []
            for condition in pattern.conditions:
                is_outside = ~condition.holds(columns)
                outside = list(self._runnable(cases, is_outside, count))
                if against := [case.params for case in outside if self._shows(case)]:
                    self._edge += against
                elif outside or not is_outside.any():
                    standing.append(condition)
            if len(self._edge) == known or not refits_left:
                if any(map(self._shows, self._runnable(cases, pattern.holds(columns), _FRESH_INSIDE))):
                    self.pattern = self._without_gradual(Pattern(tuple(standing)))
                return

    def _tests_of(self, pattern: Pattern, dice: Dice) -> list[Case]:
        """The best come first: a shape that misses only one condition tests that one alone."""
        fresh = self._fresh(dice)
        scaled = [case for end in (min, max) for case in in_proportion(self._space, self._extreme(end))]
        columns = self._columns(fresh)
        misses = np.sum([~each.holds(columns) for each in pattern.conditions], axis=0)
        return [*scaled, *(fresh[n] for n in np.argsort(misses, kind="stable"))]

    def is_bounded_by(self, region: Pattern) -> bool:
        """Whether fresh shapes in the region fail, and it does not go on just past an unusual size.

        The campaign's own shapes may all be variations of one.
        """
        self._prober.renew_budget()
        fresh = self._fresh(Dice(f"{self._space.seed} region"))
        inside = list(self._runnable(fresh, region.holds(self._columns(fresh)), _FRESH_INSIDE))
        larger = past_unusual_sizes(self._space, case_of(self.smallest))
        outside = itertools.compress(larger, ~region.holds(self._columns(larger)))
        gaps = sum(not self._shows(case) for case in inside)
        return gaps <= len(inside) * _GAPS_IN_A_REGION and not any(map(self._shows, outside))

    def _extreme(self, choose: Callable[..., Params]) -> Case:
        """The smallest case, on the smallest or the largest shape that has failed."""
        case = case_of(self.smallest)
        shapes = [case.params, *self.failing, *self._edge]
        return replace(case, params=choose(shapes, key=lambda shape: size_of(self._space.point(shape))))

    def _fresh(self, dice: Dice) -> list[Case]:
        bases = [self._extreme(min), *map(case_of, sorted(self.findings, key=self._size)[:_BASES])]
        known = {*self.failing, *self._edge}
        return [case for case in fresh_cases(self._space, dice, bases) if case.params not in known]

    def _columns(self, cases: Sequence[Case]) -> Columns:
        return self._patterns.columns([case.params for case in cases])

    def _runnable(self, cases: Sequence[Case], wanted: Array, count: int) -> Iterator[Case]:
        """A shape that does not fit, or that the kernel refuses, says nothing of a pattern."""
        tried = itertools.islice(itertools.compress(cases, wanted), _TRIES_FOR_EACH * count)
        ran = (case for case in tried if self._prober.can_run(case, from_source=self._first.from_source))
        return itertools.islice(ran, count)

    def _without_gradual(self, pattern: Pattern) -> Pattern | None:
        """A fault that needs certain values may only grow rarer towards small sizes, as an overflow does.

        Its threshold is real only if most data fails at the smallest size.
        """
        if self.needs_values and any(each.is_threshold for each in pattern.conditions):
            shapes = [case_of(self.smallest).params, *self._edge, *self.failing]
            case = replace(case_of(self.smallest), params=min(shapes, key=self._space.op.size), inputs=None)
            others = (replace(case, seed=case.seed + SEED_STEP * n) for n in range(1, _DRAWS_AT_THE_EDGE + 1))
            if sum(bool(self._shows(each)) for each in others) < _FAILING_AT_THE_EDGE:
                pattern = Pattern(tuple(each for each in pattern.conditions if not each.is_threshold))
        return pattern if pattern.conditions else None

    def finding(self, uncounted: Callable[[Identity], int]) -> Finding:
        own = [*self.findings, *self._set_aside]
        others = [*own, *(each for fault in self.absorbed for each in (*fault.findings, *fault._set_aside))]
        whole, start = merged(self.smallest, others), case_of(self._first).params
        count = sum(f.count for f in own) + sum(map(uncounted, {f.identity for f in own}))
        shrunk_from = start if start != case_of(whole).params else None
        sampled = {each.case.seed for each in self._sample}
        share = len(sampled.intersection(case_of(each).seed for each in own)) / max(1, len(sampled))
        return replace(
            whole, count=count, reach=self._reach(), shrunk_from=shrunk_from, needs=self.needs, share=share
        )

    @property
    def needs(self) -> Needs:
        case, axes = case_of(self.smallest), self._space.axes
        raised = [axis.param for axis, at in zip(axes, self._space.point(case.params), strict=True) if at]
        chosen = {each.name: case.params[each.name] for each in raised if each.choices and each is not DTYPE}
        is_varied = case.variation._replace(fields=()) != self._space.usual_call(case.step)._replace(
            fields=()
        )
        return Needs(
            frozenset(each.name for each in raised if each.is_size),
            frozenset(each.name for each in raised if not (each.is_size or each.choices)),
            frozenset(f"{name}={value}" for name, value in chosen.items() if isinstance(value, str)),
            frozenset(f"{name}={value}" for name, value in chosen.items() if not isinstance(value, str)),
            self.needs_values or is_varied or bool(case.earlier),
        )

    def _reach(self) -> str | Reach | None:
        if self._needs_large_shapes:
            return Reach.LARGEST_SHAPES
        calls = self.call_pattern.true_of(list(map(as_placed, self.findings))) if self.call_pattern else []
        if conditions := [*calls, *(each.text for each in (self.pattern.conditions if self.pattern else ()))]:
            return conjunction(conditions)
        is_conditional = self.needs_values or self.call_pattern or self.passing(telling=True)
        return Reach.EVERY_SHAPE if len(self.findings) >= 10 and not is_conditional else None
