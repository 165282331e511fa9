"""The verb for a whole library."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pulp_sim.cli import arguments, kernels
from pulp_sim.cli import options as shared
from pulp_sim.cli.outcome import conclude, with_saved_cases
from pulp_sim.model.engine import INTERPRETER_FIRST, choose_engine
from pulp_sim.report.terminal import progress
from pulp_sim.support.files import StrPath


@click.command()
@click.argument("folder", metavar="DIR")
@shared.ops
@shared.project
@shared.exclude
@shared.compiler()
@shared.cores()
@shared.running
@shared.seed
@click.option("--accumulates", is_flag=True, help="Your gradient kernels add to their outputs.")
@click.option(
    "--seconds",
    type=click.FloatRange(0, min_open=True),
    metavar="S",
    help="Stop after this long; the result then depends on the machine.",
)
@click.option(
    "--cases",
    type=click.IntRange(1),
    metavar="N",
    help="For each entry point; default 240 for each of its steps.",
)
@shared.workers
@kernels.outputs
def audit(**options: Any) -> int:
    """Find the kernels in a folder, and fuzz them all. By default it uses every processor."""
    from pulp_sim.audit.campaigns import fuzz_all
    from pulp_sim.audit.library import Library
    from pulp_sim.audit.result import Row
    from pulp_sim.audit.survey import Survey
    from pulp_sim.build.sources import Build
    from pulp_sim.build.tools import processors
    from pulp_sim.cases.loop import Comparer
    from pulp_sim.cases.runner import CaseRunner
    from pulp_sim.fuzz.campaign import Limits
    from pulp_sim.kernels.kernel import Kernel
    from pulp_sim.report.audit import audit_json, show_audit
    from pulp_sim.sim.observers.observing import Observing

    arguments.require_trust(options, "ops")
    limits = Limits(
        options["cases"], options["seconds"], options["jobs"] or processors(), options["scheduler"]
    )
    target, engine = arguments.target_of(options), choose_engine(options["engine"], auto=INTERPRETER_FIRST)

    def runner_for(kernel: Kernel) -> CaseRunner:
        kernel = kernel.changed(accumulates=kernel.accumulates or options["accumulates"])
        return CaseRunner(
            arguments.restricted(options, [kernel])[0],
            target,
            Observing(not options["no_checks"]),
            options["max_instructions"],
            engine=engine,
        )

    gate, build = arguments.gate_of(options, "audit", {}), arguments.build_of(options, ())

    def survey_of(folder: StrPath, build: Build, in_work_tree: Callable[[Path], Path] = Path) -> Survey:
        library = Library(folder, lambda path: arguments.is_excluded(options, in_work_tree(path)))
        return Survey(library, build, arguments.catalog_of(options), runner_for, target.cores)

    def comparer_of(row: Row) -> Comparer | None:
        assert row.runner
        return gate.comparer_with(
            row.runner, earlier.runner_like(row, survey) if earlier else None, survey.label_of(row)
        )

    with progress("building", 1.0) as advance:
        folder = Path(options["folder"])
        then = gate.revision and folder.is_dir() and gate.revision.path_of(folder)
        survey, earlier = survey_of(folder, build), None
        if gate.revision and then and any(then.rglob("*.[cS]")):
            earlier = survey_of(then, gate.revision.options_of(build), gate.revision.in_work_tree)
        keep = functools.partial(with_saved_cases, options)
        result = fuzz_all(survey, options["seed"], limits, comparer_of, keep, advance)
    return conclude(gate.closed(result.summary), options, lambda: show_audit(result), **audit_json(result))
