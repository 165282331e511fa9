"""The verb for a whole library."""

import functools
from typing import Any

import click

from pulp_sim.cli import arguments, kernels
from pulp_sim.cli import options as shared
from pulp_sim.cli.gate import Gate
from pulp_sim.cli.outcome import conclude
from pulp_sim.model.engine import INTERPRETER_FIRST, choose_engine
from pulp_sim.report.terminal import progress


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
    help="For all the fuzzing; default 150.",
)
@click.option(
    "--cases", type=click.IntRange(1), metavar="N", help="The most for an entry point; default 1,000."
)
@shared.workers
@kernels.outputs
def audit(**options: Any) -> int:
    """Find the kernels in a folder, and fuzz them all. By default it uses every processor."""
    from pulp_sim.audit.campaigns import fuzz_all
    from pulp_sim.audit.library import Library
    from pulp_sim.audit.result import Row
    from pulp_sim.audit.survey import Survey
    from pulp_sim.build.tools import processors
    from pulp_sim.fuzz.campaign import Limits
    from pulp_sim.model.summary import Summary
    from pulp_sim.report.audit import show_audit
    from pulp_sim.sim.observers.observing import Observing
    from pulp_sim.testing.kernel import Kernel
    from pulp_sim.testing.runner import CaseRunner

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

    gate = Gate(options, ("audit", limits.cases, limits.seconds))

    def judge(row: Row, summary: Summary) -> Summary:
        assert row.runner
        return gate.judged(summary, row.runner, {}, row.variant)

    with progress("building", 1.0) as advance:
        library = Library(options["folder"], functools.partial(arguments.is_excluded, options))
        survey = Survey(
            library, arguments.build_of(options, ()), arguments.catalog_of(options), runner_for, target.cores
        )
        result = fuzz_all(survey, judge, options["seed"], limits, advance)
    return conclude(gate.closed(result.summary), options, lambda: show_audit(result), **result.to_json())
