"""Reduces a program to the smallest one that still shows its fault."""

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
from pathlib import Path

from pulp_sim.build import tools
from pulp_sim.support.errors import Error
from pulp_sim.triage.inquiry import Report
from pulp_sim.triage.reduce import amalgamate
from pulp_sim.triage.reduce.bug_report import write_bug_report
from pulp_sim.triage.reduce.cutter import cut_down, laid_out, tidy
from pulp_sim.triage.reduce.harness import Harness
from pulp_sim.triage.reduce.output_folder import REDUCED, OutputFolder
from pulp_sim.triage.reduce.symptom import Symptom, symptom_of
from pulp_sim.triage.trials import Recipe, SavedCase, Workload
from pulp_sim.triage.verdict import Verdict

_TEST = f"""import pathlib, pickle, sys
sys.exit(not pickle.load(open(sys.argv[1], "rb")).is_in_file(pathlib.Path("{REDUCED}")))"""


def reduce(
    workload: Workload, report: Report, folder: OutputFolder, seconds: float, stage: Callable[[str], None]
) -> None:
    """Sets `report.reduced`. At the time limit or on Ctrl-C it keeps the smallest program so far."""
    if report.suspect is None or report.verdict in (Verdict.UNDEFINED, Verdict.SOURCE_BUG):
        raise Error(f"there is no compiler fault to reduce: the verdict is {report.verdict}")
    deadline, symptom = time.monotonic() + seconds, symptom_of(workload, report)
    texts = starting_points(workload, report.suspect)
    if (best := next((text for text in texts if symptom.tolerating(text).is_in(text)), None)) is None:
        raise Error("the fault does not show when the sources are put into one file")
    symptom = symptom.tolerating(best)
    write_bug_report(folder, best, symptom, report)
    try:
        for smaller in cut_down(best, symptom.is_in, lambda: time.monotonic() < deadline):
            best = smaller
            folder.write(REDUCED, best.encode())
            stage(f"reducing: {best.count(chr(10))} lines")
        if shutil.which("cvise") and time.monotonic() < deadline:
            stage("reducing with C-Vise")
            best = _with_cvise(best, symptom, deadline)
    except KeyboardInterrupt:
        pass
    write_bug_report(folder, best, symptom, report)


def starting_points(workload: Workload, bad: Recipe) -> Iterator[str]:
    trial = workload.trial(bad)
    assert trial.program
    text = amalgamate.one_file(workload.build, trial.objects, workload.target.cores, trial.program)
    harness = Harness(workload, trial.program).text() if isinstance(workload, SavedCase) else ""
    yield tidy(f"{text}\n{harness}")
    yield tidy(f"{amalgamate.with_opaque_calls(text, trial.objects, trial.program)}\n{harness}")


def write_test(folder: Path, symptom: Symptom) -> Path:
    """The script that C-Vise calls. It checks the syntax before it starts Python, as most candidates fail."""
    (folder / "symptom").write_bytes(pickle.dumps(symptom))
    python = shlex.join([sys.executable, "-P", "-c", _TEST, str(folder / "symptom")])
    test = folder / "test.sh"
    test.write_text(f"#!/bin/sh\n{shlex.join(symptom.syntax_check())} {REDUCED} && exec {python}\n")
    test.chmod(0o700)
    return test


def _with_cvise(text: str, symptom: Symptom, deadline: float) -> str:
    with tools.workspace() as folder:
        (folder / REDUCED).write_text(text, "utf-8")
        test = write_test(folder, symptom)
        command = ["cvise", "--n", str(tools.processors()), "--tidy", "--no-give-up", str(test), REDUCED]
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
        smaller = laid_out((folder / REDUCED).read_text("utf-8", "replace"))
    # C-Vise may have been stopped while it wrote the file, so test the text again.
    is_better = smaller.count("\n") <= text.count("\n") and _visible_characters(
        smaller
    ) < _visible_characters(text)
    return smaller if is_better and symptom.is_in(smaller) else text


def _visible_characters(text: str) -> int:
    return len("".join(text.split()))
