"""The ways in which one kernel may be called, within what the user has pinned."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pulp_sim.cases.runner import CaseRunner
from pulp_sim.model.case import Case, Params
from pulp_sim.model.variation import ORDINARY, Setting, Variation
from pulp_sim.ops.pins import Pins
from pulp_sim.support.errors import DoesNotFit, Unsupported


class Variations:
    def __init__(self, runner: CaseRunner, pins: Pins) -> None:
        self._kernel, self.pins = runner.kernel, pins.over(runner.kernel.pins)
        self.tensors: defaultdict[str, list[str]] = defaultdict(list)  # by step, as its calls name them
        self._fields: defaultdict[str, set[str]] = defaultdict(set)  # that the bindings leave at zero
        self._surveyed: set[tuple[str, ...]] = set()  # each is a step and its tensors
        self._outputs: defaultdict[str, list[str]] = defaultdict(list)
        is_aligned = self.pins.has_alignment or any(
            each.is_about_alignment for each in self._kernel.exclusions
        )
        self._offsets = () if is_aligned else None

    @property
    def asks_for_more(self) -> bool:
        """Whether the user has named anything but the ordinary call."""
        return bool(
            self.pins.allowed.keys() - {"calls"} or self._kernel.switches or self._offsets is not None
        )

    def survey(self, runner: CaseRunner, cases: Iterable[Case]) -> None:
        """Learns from some of these which tensors and fields the calls have."""
        for case in cases:
            if (form := (case.step, *self._kernel.op.tensors(case.params))) not in self._surveyed:
                with contextlib.suppress(Unsupported, DoesNotFit):
                    self._learn(runner, case.varied(ORDINARY))
                    self._surveyed.add(form)

    def _learn(self, runner: CaseRunner, case: Case) -> None:
        call, step = runner.load(case), case.step
        outputs = runner.bound(case).judge.vectors.expected
        self.tensors[step] = list(dict.fromkeys([*self.tensors[step], *call.tensors]))
        self._outputs[step] = list(dict.fromkeys([*self._outputs[step], *outputs]))
        self._fields[step].update(*call.zero_fields().values())

    def usual(self, step: str) -> Variation:
        """The plainest that the pins allow."""
        if not self.pins.allowed and self._offsets is None:
            return ORDINARY
        in_l2 = (name for name in self.tensors[step] if "l1" not in self.pins.memories(name))
        return Variation(self._offsets, tuple(in_l2))

    def switches(self, step: str, params: Params) -> Mapping[str, Sequence[Setting]]:
        """The user's, and those of the bindings that the struct has and the user has not set."""
        kernel = self._kernel
        known = {
            name: values
            for name, values in kernel.bindings.switches(step, params).items()
            if name not in kernel.settings and (name in self._fields[step] or values[0])
        }
        return known | kernel.switches

    def sharings(self, step: str, params: Params) -> list[tuple[str, str] | None]:
        """Each output with each input whose place it may take. None is a call that is not in place."""
        op = self._kernel.op
        if True not in self.pins.in_place or self._kernel.adds_in(step):
            return [None]
        shapes = op.tensors(params)
        inputs = [n for n in op.steps[step].inputs if op.overwritable is None or n in op.overwritable]
        pairs: list[tuple[str, str] | None] = [
            (output, source)
            for output, source in itertools.product(self._outputs[step], inputs)
            if {output, source} <= shapes.keys()
            and (shapes[output], op.dtype(params, output)) == (shapes[source], op.dtype(params, source))
        ]
        return pairs + [None] * (False in self.pins.in_place or not pairs)

    def named(self, case: Case) -> Iterator[Variation]:
        """Each sharing and each value of a switch that the user has asked for, in few calls."""
        usual, switches = self.usual(case.step), self._kernel.switches
        sharings = self.sharings(case.step, case.params)
        for turn in range(max(map(len, (sharings, *switches.values())))):
            fields = ((name, values[turn % len(values)]) for name, values in switches.items())
            drawn = tuple((name, value) for name, value in fields if value != switches[name][0])
            yield usual._replace(shared=sharings[turn % len(sharings)], fields=drawn)
