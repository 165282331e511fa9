"""The verbs for whole PMSIS apps."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pulp_sim.cli import arguments, debugging
from pulp_sim.cli import options as shared
from pulp_sim.findings.failure_marks import FAILURE_MARKS
from pulp_sim.model.engine import choose_engine
from pulp_sim.report.terminal import GuestOutput, note, print_json, say

if TYPE_CHECKING:
    from pulp_sim.build.sources import Build
    from pulp_sim.elf.program import Program

fail_on = click.option(
    "--fail-on",
    default=FAILURE_MARKS,
    show_default="FAILED, ERROR, mismatch and the like",
    metavar="REGEX",
    help="A printed line that matches fails the run; '' for none.",
)


def _built(build: "Build", cores: int) -> "Program":
    from pulp_sim.build.tools import abridged
    from pulp_sim.sim.app import build_app

    program, diagnostics = build_app(build, cores)
    if diagnostics:
        say(abridged(diagnostics), err=True)
    return program


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE.c|FILE.S... | PROGRAM.elf")
@shared.compiler()
@shared.cores()
@shared.running
@fail_on
@shared.inspecting
@shared.profiling
@click.option("--stats", is_flag=True, help="Instructions and peak stack use of each core.")
@shared.known
@shared.sarif
@shared.project
@shared.as_json
def run(**options: Any) -> int:
    """Build and run a PMSIS app."""
    from pulp_sim.findings.result import Interrupted
    from pulp_sim.report.apps import app_json, show_app
    from pulp_sim.report.gate import gate_json, note_saved, show_gate
    from pulp_sim.sim.app import is_prebuilt, load_app
    from pulp_sim.sim.driver import MAX_INSTRUCTIONS, Driver
    from pulp_sim.sim.observers.observing import Observing

    files, target, as_json = options["files"], arguments.target_of(options), options["as_json"]
    if is_prebuilt(files):
        arguments.note_ignored("the program is already built", "cc", "cflags", "include", "define")
        program, compiler = load_app(files[0], options["isa"]), ""
    else:
        build = arguments.build_of(options, files)
        program, compiler = _built(build, target.cores), f"{build.compiler} {build.options}"
    output, gate, engine = (
        GuestOutput(),
        arguments.gate_of(options, "run", {}),
        choose_engine(options["engine"]),
    )
    profile, annotate = options["profile"] or bool(options["annotate"]), options["annotate"]
    observing = Observing(not options["no_checks"], profile or bool(options["timeline"]), causes=profile)
    budget, debugger = options["max_instructions"] or MAX_INSTRUCTIONS, None
    if options["gdb"] is not None:
        rehearsal = Driver(target, observing).run_app(
            program, min(budget, debugging.REHEARSAL_LIMIT), options["fail_on"]
        )
        debugger = debugging.debugger_of(options, program.elf, rehearsal)
    observing = replace(observing, trace=debugging.trace_of(options, output), debugger=debugger)
    is_complete = True
    try:
        result = Driver(target, observing, engine).run_app(
            program, budget, options["fail_on"], None if as_json else output.write
        )
    except Interrupted as interrupted:
        if (result := interrupted.result).ok:
            raise
        note("interrupted")
        is_complete = False
    output.close()
    if debugger:
        debugger.finish(result.value or int(not result.ok))
    judged = gate.judged_app(result.findings, compiler, is_complete=is_complete)
    result.findings = judged.findings
    if result.ok and not is_complete:
        raise KeyboardInterrupt
    note_saved(judged)
    if options["sarif"]:
        from pulp_sim.report.sarif import write_sarif

        judged.tally("app", "run").cases, judged.interrupted = 1, not is_complete
        judged.warnings, judged.sources = (
            result.warnings,
            {str(Path(each).absolute()): None for each in files},
        )
        write_sarif(options["sarif"], judged)
    if options["timeline"] and result.cycles:
        from pulp_sim.report.cycles import write_timeline

        write_timeline(options["timeline"], [(files[0], result.cycles)])
    if as_json:
        print_json(app_json(result, profile, annotate) | gate_json(judged))
    else:
        show_gate(judged, err=True)
        show_app(result, stats=options["stats"], profile=profile, annotate=annotate)
    return 0 if result.ok else 1


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="FILE.c|FILE.S... [-- FLAG...]")
@click.option("-o", "--output", required=True, metavar="PROGRAM.elf")
@shared.compiler()
@shared.cores()
@click.option(
    "--sdk",
    is_flag=True,
    help="As the SDK builds: with its macros and -fcommon, and without flags that this compiler lacks.",
)
def build(**options: Any) -> int:
    """Build an app into an ELF that `run` takes. Flags after -- stand for --cflags."""
    from pulp_sim.sim.app import as_the_sdk_would
    from pulp_sim.support.files import refuse_to_overwrite, write_atomically

    words = options["words"]
    first_flag = next((position for position, word in enumerate(words) if word.startswith("-")), len(words))
    if words[first_flag:] or options["sdk"]:
        arguments.note_ignored("the flags after -- take its place", "cflags")
        options["cflags"] = words[first_flag:]
    plan = arguments.build_of(options, words[:first_flag])
    cores = arguments.target_of(options).cores
    if options["sdk"]:
        plan, foreign = as_the_sdk_would(plan, cores)
        if foreign:
            note(f"dropped {' '.join(foreign)}: unknown to {plan.compiler}")
    program = _built(plan, cores)
    refuse_to_overwrite(options["output"], (path for built in plan.objects(cores) for path in built.inputs))
    write_atomically(options["output"], program.elf)
    return 0


@click.command("rules-dir")
def rules_dir() -> int:
    """Print the folder to give an SDK Makefile as RULES_DIR."""
    from pulp_sim.sim.app import rules_directory

    click.echo(rules_directory())
    return 0
