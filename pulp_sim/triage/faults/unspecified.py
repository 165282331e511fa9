"""Tells whether a result changes when the program is built with another choice that C leaves open."""

from collections.abc import Sequence

from pulp_sim.build.objects import Unit
from pulp_sim.findings.kinds import Kind
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.support.errors import BuildError
from pulp_sim.triage.faults.syntax import Sources
from pulp_sim.triage.trials import UNCHECKED


def is_right_with(sources: Sources, units: Sequence[Unit]) -> bool:
    """With `units` for the C files. Raises BuildError if they cannot be built, or need too much stack."""
    workload, units = sources.workload, [*units, *sources.assembly]
    trial = workload.trial(sources.recipe, UNCHECKED, units=units, target=workload.roomy_target)
    if trial.result is None:
        raise BuildError(str(trial.error))
    if not trial.ok:
        checked = workload.trial(sources.recipe, Observing(), units=units, target=workload.roomy_target)
        if checked.result and any(f.kind is Kind.STACK_OVERFLOW for f in checked.result.findings):
            raise BuildError("the edited program overflows its stack")
    return trial.ok


def differing_variant(sources: Sources, variants: Sequence[Sequence[Unit]]) -> int | None:
    """The position of a variant whose result differs from the original's, if that is the source's fault."""
    original = is_right_with(sources, [file.unit for file in sources.files])
    results = [is_right_with(sources, units) for units in variants]
    # If the original alone is wrong, clang may have miscompiled it in a way that any edit hides.
    if not original and all(results):
        return None
    return next((number for number, result in enumerate(results) if result != original), None)
