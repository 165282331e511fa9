"""Checking a kernel on one shape, or on its operator's presets and boundary shapes."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pulp_sim.model.case import DATA_MODES, Case, Params
from pulp_sim.model.summary import Summary
from pulp_sim.model.target import Target
from pulp_sim.ops.op import Op
from pulp_sim.ops.registry import assignments
from pulp_sim.sim.cluster import target_with
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.support.errors import DoesNotFit, Error
from pulp_sim.support.validate import LARGEST, whole_number
from pulp_sim.testing.kernel import Kernel, given_parameters
from pulp_sim.testing.loop import Listener, run_cases
from pulp_sim.testing.runner import CaseRunner

REGISTER_TILE = 4  # kernels commonly work on this many rows or columns at once


def check_kernel(
    kernel: Kernel | Op | str,
    /,
    *,
    step: str | None = None,
    cores: int | None = None,
    target: Target | None = None,
    seed: int = 0,
    checks: bool = True,
    params: Mapping[str, Any] | None = None,
    **named: Any,
) -> Summary:
    """Check one shape, or with no parameters the presets and boundary shapes, on both kinds of data."""
    kernel = kernel if isinstance(kernel, Kernel) else Kernel(kernel)
    runner = CaseRunner(kernel, target_with(target, cores), Observing(checks))
    given = given_parameters(params, named)
    return check_cases(runner, plan(runner, given, step, seed), must_fit=bool(given)).unless_cut_short()


def variants(kernel: Kernel) -> list[dict[str, str]]:
    every = (assignments(variant.split()) for variant in kernel.op.variants)
    return [variant for variant in every if all(map(kernel.knows, variant))]


def _standard_shapes(kernel: Kernel, cores: int) -> Iterator[dict[str, Any]]:
    op = kernel.op
    presets = [assignments(preset.split()) for preset in op.presets] or [{}]
    layouts = [{"layout": c} for p in op.params if p.name == "layout" for c in p.choices] or [{}]
    ways = [variant | layout for variant in variants(kernel) for layout in layouts]
    yield from (preset | way for preset in presets for way in ways)
    # One size at a time goes just below, to and just above a boundary, by each way in turn.
    turns = itertools.cycle(ways)
    for param in op.params:
        edges = (REGISTER_TILE, cores, 2 * cores) if param.per_core or not op.presets else (REGISTER_TILE,)
        for size in (
            sorted({1, *(edge + offset for edge in edges for offset in (-1, 0, 1))}) if param.is_size else ()
        ):
            yield presets[0] | {param.name: size} | next(turns)
    # What falls to another way above must still reach a kernel that has only the plainest.
    yield from (presets[0] | {p.name: 2 * cores + 1} for p in op.params if p.per_core)
    yield from (presets[0] | assignments(typical.split()) for typical in op.typical)


def plan(
    runner: CaseRunner,
    given: Mapping[str, Any],
    step: str | None,
    seed: int,
    modes: Sequence[str] = DATA_MODES,
) -> list[Case]:
    op, cores, seed = runner.kernel.op, runner.target.cores, whole_number("seed", seed, -LARGEST)
    shapes: list[Params] = [op.parse(given)] if given else []
    for values in () if given else _standard_shapes(runner.kernel, cores):
        with contextlib.suppress(Error):  # a boundary size may not go with the rest
            shapes.append(op.parse(values))
    steps = runner.kernel.steps(step)
    return [
        Case(op.name, p, s, mode, seed, cores) for s in steps for p in dict.fromkeys(shapes) for mode in modes
    ]


def check_cases(
    runner: CaseRunner,
    cases: Sequence[Case],
    *,
    must_fit: bool,
    listener: Listener = lambda case, result: None,
) -> Summary:
    """Build what the cases need, run them, and free the emulator."""
    try:
        runner.link_for(cases)
        return run_cases(runner, ([case] for case in cases), must_fit=must_fit, listener=listener)
    except DoesNotFit as error:
        can_tile = {"impl": "tiled"} in variants(runner.kernel) and cases[0].params["impl"] != "tiled"
        raise DoesNotFit(f"{error}{', or use impl=tiled' * can_tile}") from None
    except KeyboardInterrupt:
        return Summary(interrupted=True)
    finally:
        runner.driver.close()
