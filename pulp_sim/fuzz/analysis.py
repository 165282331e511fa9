"""From the failing cases of a campaign to one shrunk finding for each cause."""

import contextlib
import itertools
import re
from collections.abc import Callable, Sequence

from pulp_sim.cases.probe import Prober
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.findings.causes import by_cause, cause_of, causes_of, is_missing_store
from pulp_sim.findings.finding import Finding
from pulp_sim.findings.kinds import Kind
from pulp_sim.fuzz.evidence import Evidence
from pulp_sim.fuzz.fault import Fault, case_of
from pulp_sim.fuzz.pattern import Pattern, Patterns
from pulp_sim.fuzz.space import Space
from pulp_sim.model.case import Params

_SPARE_RUNS = 400  # for all faults together, to get out of local minima
_MOST_SPLITS = 3  # of the wrong values of one function


class Analysis:
    def __init__(
        self, runner: CaseRunner, space: Space, evidence: Evidence, runs: float, deadline: float
    ) -> None:
        self._space, self._evidence = space, evidence
        unused = {
            a.param.name
            for a in space.axes
            if a.param.is_optional and not a.param.built_in and len(a.values) == 1
        }
        prober, self._patterns = (
            Prober(runner, quick=True, runs=runs, deadline=deadline),
            Patterns(space.op, space.cores, unused),
        )
        groups = by_cause(evidence.findings)
        position = {id(finding): number for number, finding in enumerate(evidence.findings)}
        self._faults = [
            Fault(cause, group, space, prober, self._patterns, evidence.sample[case_of(group[0]).step])
            for cause, group in sorted(groups.items(), key=lambda item: position[id(item[1][0])])
        ]

    def findings(self) -> list[Finding]:
        """Ctrl-C skips the rest of the work, and loses no finding."""
        with contextlib.suppress(KeyboardInterrupt):
            spare_runs = _SPARE_RUNS // max(1, len(self._faults)) ** 2
            for fault in self._faults:
                fault.shrink(0 if fault.smallest.kind is Kind.HANG else spare_runs)
            for fault in [each for each in self._faults if each.smallest.is_outcome]:
                self._separate_calls(fault)
            for fault in [each for each in self._faults if each.smallest.kind is Kind.WRONG_VALUE]:
                self._separate_paths(fault)
            for fault in self._faults:
                fault.set_aside_other_cores()
            self._fold(self._coincide)
            self._fold(self._need_one_scalar)
            for fault in [
                each for each in self._faults if each.smallest.is_outcome or is_missing_store(each.smallest)
            ]:
                self._separate(fault)
            for fault in self._faults:
                fault.find_pattern()
            self._fold(self._explains)
            self._fold(self._share_their_shapes)
            for fault in self._faults:
                fault.confirm()
            self._fold(_have_one_source)
        return [fault.finding(self._evidence.uncounted.__getitem__) for fault in self._faults]

    def _fold(self, accounts_for: Callable[[Fault, Fault], bool]) -> None:
        """A fault that names its cause and is often seen takes in the others, and not the reverse."""
        ranked = sorted(self._faults, key=lambda fault: (fault.smallest.is_outcome, -len(fault.findings)))
        for number, fault in enumerate(ranked):
            homes = (each for each in ranked[:number] if each in self._faults and each.cause != fault.cause)
            if home := next((each for each in homes if accounts_for(each, fault)), None):
                home.absorbed += [fault, *fault.absorbed]
                self._faults.remove(fault)

    def _coincide(self, one: Fault, other: Fault) -> bool:
        """Two faults with the same smallest case are one, unless each also occurs without the other."""
        first, second = one.smallest, other.smallest
        if cause_of(first) == cause_of(second):
            return True
        places = [(case_of(each).step, case_of(each).params) for each in (first, second)]
        if places[0] != places[1] or Kind.LEAK in (first.kind, second.kind):
            return False
        alone = set(one.passing()).intersection(other.failing), set(other.passing()).intersection(one.failing)
        return not all(alone) and not second.is_outcome

    def _need_one_scalar(self, one: Fault, other: Fault) -> bool:
        """A scalar that is ignored or misused spoils several outputs, and each size in its own way."""
        first, second = case_of(one.smallest), case_of(other.smallest)
        scalars = (param for param in self._space.op.params if param.is_constant)
        return (
            first.step == second.step
            and one.smallest.kind is other.smallest.kind is Kind.WRONG_VALUE
            and any(
                each.default not in (first.params[each.name], second.params[each.name]) for each in scalars
            )
        )

    def _explains(self, cause: Fault, other: Fault) -> bool:
        """An overrun that stays inside its tensor shows only as its symptoms, on shapes of the same kind."""
        if not any(cause_of(s) == other.cause for finding in cause.findings for s in finding.symptoms):
            return False
        if not cause.pattern or not (
            other.smallest.is_outcome or other.smallest.buffer == cause.smallest.buffer
        ):
            return False
        # A wide pattern may hold a second fault, whose smallest case is then outside the first's region.
        shapes, region = [case_of(other.smallest).params, *other.failing], self._region(cause, other.failing)
        inside = [
            each.holds(self._patterns.columns(shapes)) for each in (cause.pattern, region or cause.pattern)
        ]
        return bool(
            inside[0].all()
            and inside[1][0]
            and other.needs_values <= cause.needs_values
            and (cause.call_pattern or not other.call_pattern)
        )

    def _separate_calls(self, fault: Fault) -> None:
        """Wrong values that need one kind of call say nothing of those that come without it."""
        for _ in range(_MOST_SPLITS):
            if not (rest := fault.split_by_call()):
                return
            self._faults.insert(self._faults.index(fault) + 1, rest)
            fault = rest if fault.call_pattern else fault

    def _separate_paths(self, fault: Fault) -> None:
        """Wrong values have no line of their own. Those from another path are another fault."""
        for _ in range(_MOST_SPLITS):
            if not (rest := fault.split_by_writer() or self._without_a_need(fault)):
                return
            self._faults.insert(self._faults.index(fault) + 1, rest)
            fault = rest

    def _without_a_need(self, fault: Fault) -> Fault | None:
        """The failures that lack something which the smallest needs, if they need something else."""
        shape, own = case_of(fault.smallest).params, fault.needs
        simplest = Params({axis.param.name: axis.param.parse(axis.values[0]) for axis in self._space.axes})
        for region in () if fault.needs_values else self._patterns.beyond(simplest, shape):
            if rest := fault.split_off(region):
                rest.shrink(0)
                if rest.needs.path != own.path:
                    fault.keep_inside(region)
                    return rest
        return None

    def _separate(self, fault: Fault) -> None:
        """Shrinking slides from a rare cause to a common one that the same line stores.

        So find the region in which the common one always shows, and shrink what fails outside it on its own.
        """
        for _ in range(_MOST_SPLITS):
            region = None if fault.needs_values else self._region(fault)
            if not region or not (rest := fault.split_off(region)):
                return
            rest.shrink(0)
            if not (self._is_another_cause(fault, region, rest) and fault.is_bounded_by(region)):
                return
            fault.keep_inside(region)
            self._faults.insert(self._faults.index(fault) + 1, rest)
            fault = rest

    def _region(self, fault: Fault, also_failing: Sequence[Params] = ()) -> Pattern | None:
        common, passing = fault.fitted_pattern(), fault.passing(telling=True)
        if common:
            inside = common.holds(self._patterns.columns(passing))
            passing = [shape for shape, holds in zip(passing, inside, strict=True) if holds]
        passing = list(itertools.filterfalse(set(also_failing).__contains__, passing))
        return self._patterns.sufficient(
            case_of(fault.smallest).params, [*fault.failing, *also_failing], passing
        )

    def _is_another_cause(self, fault: Fault, region: Pattern, rest: Fault) -> bool:
        """It is not if the region was only a part of one cause's shapes."""
        if self._need_one_scalar(fault, rest):
            return False
        if rest.needs_values or (rest.call_pattern and not fault.call_pattern):
            return True
        if self._differ_by_chance(fault, rest):
            return False
        if own := self._region(rest) or rest.fitted_pattern():
            # The same condition on another size, as when a tile leaves a remainder of rows or of columns.
            return self._without_sizes(own) != self._without_sizes(region)
        first, second = (
            {
                axis.param.name
                for axis, at in zip(
                    self._space.axes, self._space.point(case_of(each.smallest).params), strict=True
                )
                if at and not axis.param.choices
            }
            for each in (fault, rest)
        )
        return not first & second or len(first | second) == 1

    def _differ_by_chance(self, one: Fault, other: Fault) -> bool:
        """Their smallest cases differ only in sizes, which are swapped, or matter less than a window."""
        shapes = [case_of(each.smallest).params for each in (one, other)]
        sizes = [param.name for param in self._space.op.params if param.is_size]
        if any(value != shapes[1].get(name) for name, value in vars(shapes[0]).items() if name not in sizes):
            return False
        first, second = (sorted(shape[name] for name in sizes) for shape in shapes)
        return bool(one.needs.windows) or first == second

    def _without_sizes(self, pattern: Pattern) -> str:
        sizes = "|".join(re.escape(param.name) for param in self._space.op.params if param.is_size)
        return re.sub(rf"\b({sizes})\b", "", str(pattern))

    def _share_their_shapes(self, one: Fault, other: Fault) -> bool:
        """Code that two steps share fails both on the same smallest shape, at one line or by one rule."""
        first, second = one.smallest, other.smallest
        if (first.kind, case_of(first).params) != (second.kind, case_of(second).params):
            return False
        if case_of(first).step == case_of(second).step:
            return False
        if not first.is_outcome and first.site.line == second.site.line:
            return True
        return all(
            fault.pattern and fault.pattern.holds(self._patterns.columns(rest.failing)).all()
            for fault, rest in ((one, other), (other, one))
        )


def _have_one_source(one: Fault, other: Fault) -> bool:
    """The plain build has shown that the cause of wrong values is a fault which was found anyway."""
    return other.smallest.from_source and cause_of(other.smallest) in causes_of(one.smallest)
