"""A folder fit for a compiler bug report."""

import contextlib
import os
import pickle
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pulp_sim.build import Build, flags, tools
from pulp_sim.cluster.board import Observing
from pulp_sim.errors import BuildError, Error
from pulp_sim.files import write_atomically
from pulp_sim.target import Target
from pulp_sim.triage import NO_ALIASING, Report, Verdict, amalgamate, fastmath, sanitizers
from pulp_sim.triage.cutter import cut_down, laid_out, tidy
from pulp_sim.triage.locate import Locator
from pulp_sim.triage.subject import App, Outcome, Recipe, SavedCase, Subject

NAME = "reduced.c"
_TEST = f"""import pathlib, pickle, sys
sys.exit(not pickle.load(open(sys.argv[1], "rb")).is_in_file(pathlib.Path("{NAME}")))"""
# What a reducer would otherwise drift into.
_INVALID = """implicit-function-declaration implicit-int return-type uninitialized sometimes-uninitialized
int-conversion incompatible-pointer-types unsequenced strict-prototypes deprecated-non-prototype array-bounds
zero-length-array tentative-definition-array excess-initializers gnu-empty-struct format main-return-type
division-by-zero"""


@dataclass(frozen=True)
class Symptom:
    """What every reduced program must keep."""

    bad: Recipe
    outcome: Outcome
    good: tuple[Recipe, ...]  # the first is the plain build that the checks run on
    cure: str | None
    is_miscompile: bool
    target: Target
    budget: int
    fail_on: str | None
    forbidden: tuple[str, ...] = tuple(_INVALID.split())  # clang's warnings

    def syntax_check(self, option: str = "-Werror=") -> list[str]:
        warnings = [option + name for name in self.forbidden]
        return [*flags.command_line(Recipe("clang", ()).compiler, warnings), "-fsyntax-only"]

    def tolerating(self, text: str) -> "Symptom":
        """A program may keep the kinds of warning that it starts out with."""
        with tools.workspace() as folder, contextlib.suppress(BuildError):
            (folder / NAME).write_text(text, "utf-8")
            warnings = tools.run([*self.syntax_check("-W"), folder / NAME])
            return replace(
                self, forbidden=tuple(name for name in self.forbidden if f"[-W{name}" not in warnings)
            )
        return self

    def app(self, path: Path) -> App:
        return App(Build(path), self.target, self.budget, self.fail_on)

    def is_in_file(self, path: Path) -> bool:
        app, plain = self.app(path), self.good[0]
        if app.trial(self.bad).outcome is not self.outcome or not all(
            app.trial(good).ok for good in self.good
        ):
            return False
        if sanitizers.by_checkers(app, plain) or sanitizers.by_ubsan(app, plain, name_it=False):
            return False
        if sanitizers.by_stack_sanitizer(app) or not app.trial(self.good[-1], Observing()).ok:
            return False
        if app.trial(self.bad.plus(NO_ALIASING)).ok and sanitizers.by_type_sanitizer(app):
            return False
        if self.is_miscompile and app.trial(fastmath.strict(self.bad)).ok:
            locator = Locator(app, self.bad, None)
            cures = locator.cures(fastmath.PARTS[self.bad.family])
            return not fastmath.explanation(
                fastmath.evidence(app, self.good[:2], self.bad, locator, cures), cures
            )
        return True

    def is_in(self, text: str) -> bool:
        with tools.workspace() as folder:
            (folder / NAME).write_text(text, "utf-8")
            try:
                tools.run([*self.syntax_check(), folder / NAME])
                return self.is_in_file(folder / NAME)
            except BuildError:
                return False


def reduce(
    subject: Subject, report: Report, folder: Path, seconds: float, stage: Callable[[str], None]
) -> None:
    """Sets `report.reduced`. At the time limit or on Ctrl-C it keeps the smallest program so far."""
    if report.suspect is None or report.verdict in (Verdict.UNDEFINED, Verdict.SOURCE_BUG):
        raise Error(f"there is no compiler fault to reduce: the verdict is {report.verdict}")
    deadline, symptom = time.monotonic() + seconds, symptom_of(subject, report)
    texts = starting_points(subject, report.suspect)
    if (best := next((text for text in texts if symptom.tolerating(text).is_in(text)), None)) is None:
        raise Error("the fault does not show when the sources are put into one file")
    symptom = symptom.tolerating(best)
    _write_report(folder, best, symptom, report)
    try:
        for smaller in cut_down(best, symptom.is_in, lambda: time.monotonic() < deadline):
            best = smaller
            write_atomically(folder / NAME, best.encode())
            stage(f"reducing: {best.count(chr(10))} lines")
        if shutil.which("cvise") and time.monotonic() < deadline:
            stage("reducing with C-Vise")
            best = _with_cvise(best, symptom, deadline)
    except KeyboardInterrupt:
        pass
    _write_report(folder, best, symptom, report)


def symptom_of(subject: Subject, report: Report) -> Symptom:
    bad = report.suspect
    assert bad
    matrix, cure = report.matrix, next(iter(report.cures), None)
    families = sorted(matrix.families, key=lambda family: family == bad.family)
    twins = [
        recipe
        for recipe in matrix.cells
        if recipe.family != bad.family and recipe.options[:2] == bad.options[:2]
    ]
    good = [recipe for recipe in (*map(matrix.plain, families), *twins[:1]) if matrix.cells[recipe].ok]
    if not good:
        raise Error(
            "no unoptimised build is right, so nothing could tell a sound reduction from a broken one"
        )
    good += [bad.plus(cure)] if cure else []
    fail_on = subject.fail_on if isinstance(subject, App) else None
    facts = report.verdict is Verdict.MISCOMPILE, subject.target, subject.budget, fail_on
    return Symptom(bad, matrix.cells[bad].outcome, tuple(good), cure, *facts)


def starting_points(subject: Subject, bad: Recipe) -> Iterator[str]:
    trial = subject.trial(bad)
    assert trial.program
    text = amalgamate.one_file(subject.build, trial.objects, subject.target.cores, trial.program)
    harness = amalgamate.Harness(subject, trial.program).text() if isinstance(subject, SavedCase) else ""
    yield tidy(f"{text}\n{harness}")
    yield tidy(f"{amalgamate.with_opaque_calls(text, trial.objects, trial.program)}\n{harness}")


def write_test(folder: Path, symptom: Symptom) -> Path:
    """The script that C-Vise calls. Most candidates do not compile, and never cost the start of a Python."""
    (folder / "symptom").write_bytes(pickle.dumps(symptom))
    python = shlex.join([sys.executable, "-P", "-c", _TEST, str(folder / "symptom")])
    test = folder / "test.sh"
    test.write_text(f"#!/bin/sh\n{shlex.join(symptom.syntax_check())} {NAME} && exec {python}\n")
    test.chmod(0o700)
    return test


def _with_cvise(text: str, symptom: Symptom, deadline: float) -> str:
    with tools.workspace() as folder:
        (folder / NAME).write_text(text, "utf-8")
        test = write_test(folder, symptom)
        command = ["cvise", "--n", str(tools.processors()), "--tidy", "--no-give-up", str(test), NAME]
        quiet = subprocess.DEVNULL
        variables = {**os.environ, "TMPDIR": str(folder)}
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=variables,
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
            start_new_session=True,
        )
        with contextlib.suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            process.wait(deadline - time.monotonic())
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        smaller = laid_out((folder / NAME).read_text("utf-8", "replace"))
    # It may have been stopped in mid-write.
    is_better = smaller.count("\n") <= text.count("\n") and len("".join(smaller.split())) < len(
        "".join(text.split())
    )
    return smaller if is_better and symptom.is_in(smaller) else text


def _write_report(folder: Path, text: str, symptom: Symptom, report: Report) -> None:
    write_atomically(folder / NAME, text.encode())
    report.reduced = str(folder / NAME)
    app, good = symptom.app(folder / NAME), symptom.good[-1]
    listings = {
        name: app.trial(recipe).objects[0].functions
        for name, recipe in (("bad", symptom.bad), ("good", good))
    }
    function = Locator(app, symptom.bad, good).function(symptom.cure)
    for name, functions in listings.items():
        chosen = {n: body for n, body in functions.items() if n.partition(".")[0] == function} or functions
        write_atomically(
            folder / f"{name}.s", "".join(f"{n}:\n{body}\n" for n, body in chosen.items()).encode("latin-1")
        )

    def run(recipe: Recipe) -> str:
        memory = [
            "--cores",
            str(symptom.target.cores),
            "--l1",
            str(symptom.target.l1),
            "--l2",
            str(symptom.target.l2),
        ]
        limits = [
            "--no-checks",
            "--max-instructions",
            str(symptom.budget),
            f"--fail-on={symptom.fail_on or ''}",
        ]
        return shlex.join(
            ["run", NAME, "--cc", recipe.cc, f"--cflags={shlex.join(recipe.options)}", *memory, *limits]
        )

    script = [
        "#!/bin/sh\n# Exits 0 if the good builds are right and the bad one is wrong.",
        'cd "$(dirname "$0")" || exit 2',
        "pulp_sim() {",
        '    if command -v pulp-sim > /dev/null; then pulp-sim "$@"',
        f'    else {shlex.quote(sys.executable)} -m pulp_sim "$@"; fi\n}}',
        *(f"pulp_sim {run(recipe)} || exit 1" for recipe in symptom.good),
        f"pulp_sim {run(symptom.bad)}",
        '[ $? = 1 ] && echo "reproduced"\n',
    ]
    write_atomically(folder / "reproduce.sh", "\n".join(script).encode())
    (folder / "reproduce.sh").chmod(0o755)
    write_atomically(folder / "README.md", _readme(symptom, report, function).encode())


def _readme(symptom: Symptom, report: Report, function: str | None) -> str:
    def command(recipe: Recipe) -> str:
        name = Path(recipe.compiler.command[-1]).name
        return shlex.join(
            [name, *flags.target_flags(recipe.compiler, recipe.options), *recipe.options, "-S", NAME]
        )

    compilers = dict.fromkeys(recipe.compiler for recipe in (symptom.bad, *symptom.good))
    versions = [tools.run([*compiler.command, "--version"]).splitlines()[0] for compiler in compilers]
    return "\n".join([
        f"# {report.verdict}: {symptom.bad}\n",
        f"`{NAME}` exits 0 when it is compiled right. `reproduce.sh` builds and runs it.\n",
        f"Wrong:\n\n    {command(symptom.bad)}\n\nRight:\n",
        *(f"    {command(recipe)}" for recipe in symptom.good),
        f"\n`bad.s` and `good.s` hold {function or 'every function'} from the first and the last of these.\n",
        f"- Cures of the original: {' '.join(report.cures) or 'none found'}",
        f"- Passes: {' '.join(report.passes) or 'none found'}",
        *(f"- {version}" for version in versions),
        "",
    ])  # fmt: skip
