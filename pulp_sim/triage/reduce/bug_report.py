"""Writes the reduced program, its assembly, a script and a README, as a compiler bug report needs them."""

import shlex
import sys
from pathlib import Path

from pulp_sim.build import flags, tools
from pulp_sim.findings.failure_marks import FAILURE_MARKS
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.triage.inquiry import Report
from pulp_sim.triage.locate import Locator
from pulp_sim.triage.reduce.output_folder import REDUCED, OutputFolder
from pulp_sim.triage.reduce.symptom import Symptom
from pulp_sim.triage.trials import Recipe


def write_bug_report(folder: OutputFolder, text: str, symptom: Symptom, report: Report) -> None:
    reduced = folder.write(REDUCED, text.encode())
    report.reduced = str(reduced)
    app, good = symptom.app(reduced), symptom.good[-1]
    function = Locator(app, symptom.bad, good).function(symptom.cure)
    for name, recipe in ("bad.s", symptom.bad), ("good.s", good):
        functions = app.trial(recipe).objects[0].functions
        chosen = {n: body for n, body in functions.items() if n.partition(".")[0] == function} or functions
        listing = "".join(f"{label}:\n{body}\n" for label, body in chosen.items())
        folder.write(name, listing.encode("latin-1"))
    shows_in_run = not app.trial(symptom.bad, Observing(checks=True)).ok
    folder.write("reproduce.sh", _script(symptom, shows_in_run=shows_in_run).encode()).chmod(0o755)
    folder.write("README.md", _readme(symptom, report, function).encode())


def _script(symptom: Symptom, *, shows_in_run: bool) -> str:
    target = symptom.target
    options = [f"--cores={target.cores}", f"--l1={target.l1}", f"--l2={target.l2}"]
    options += [] if symptom.checks_accesses or not shows_in_run else ["--no-checks"]
    options += [f"--max-instructions={symptom.budget}"]
    options += [] if symptom.fail_on == FAILURE_MARKS else [f"--fail-on={symptom.fail_on or ''}"]

    def run(recipe: Recipe, verb: str = "run") -> str:
        build = [f"--cc={recipe.cc}", f"--cflags={shlex.join(recipe.options)}"]
        return shlex.join(["pulp_sim", verb, REDUCED, *build, *options])

    lines = [
        "#!/bin/sh\n# Exits 0 if the good builds are right and the bad one is wrong.",
        'cd "$(dirname "$0")" || exit 2',
        "pulp_sim() {",
        '    if command -v pulp-sim > /dev/null; then pulp-sim "$@"',
        f'    else {shlex.quote(sys.executable)} -m pulp_sim "$@"; fi\n}}',
        *(f"{run(recipe)} || exit 1" for recipe in symptom.good),
    ]
    if not shows_in_run:
        lines.append("# Only triage builds it with the optimisations that join statics or files.")
        lines += [run(symptom.bad, "triage"), '[ $? = 1 ] && echo "reproduced"\n']
    elif symptom.compares_printouts:
        lines += [f"right=$({run(symptom.good[0])})", f"wrong=$({run(symptom.bad)})"]
        lines.append('[ $? -le 1 ] && [ "$wrong" != "$right" ] && echo "reproduced"\n')
    else:
        lines += [run(symptom.bad), '[ $? = 1 ] && echo "reproduced"\n']
    return "\n".join(lines)


def _readme(symptom: Symptom, report: Report, function: str | None) -> str:
    def command(recipe: Recipe) -> str:
        name = Path(recipe.compiler.command[-1]).name
        return shlex.join([name, *flags.for_compiler(recipe.compiler, recipe.options), "-S", REDUCED])

    sign = "prints the same in every build" if symptom.compares_printouts else "exits 0"
    compilers = dict.fromkeys(recipe.compiler for recipe in (symptom.bad, *symptom.good))
    versions = [tools.run([*compiler.command, "--version"]).splitlines()[0] for compiler in compilers]
    return "\n".join([
        f"# {report.verdict}: {symptom.bad}\n",
        f"`{REDUCED}` {sign} when it is compiled right. `reproduce.sh` builds and runs it.\n",
        f"Wrong:\n\n    {command(symptom.bad)}\n\nRight:\n",
        *(f"    {command(recipe)}" for recipe in symptom.good),
        f"\n`bad.s` and `good.s` hold {function or 'every function'} from the first and the last of these.\n",
        f"- Cures of the original: {' '.join(report.cures) or 'none found'}",
        f"- Passes: {' '.join(report.passes) or 'none found'}",
        *(f"- {version}" for version in versions),
        "",
    ])  # fmt: skip
