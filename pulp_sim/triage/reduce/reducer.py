"""Reducing a program to the least that still shows its fault."""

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
from pulp_sim.support.files import write_atomically
from pulp_sim.triage.inquiry import Report, Verdict
from pulp_sim.triage.reduce import amalgamate
from pulp_sim.triage.reduce.bug_report import write_bug_report
from pulp_sim.triage.reduce.cutter import cut_down, laid_out, tidy
from pulp_sim.triage.reduce.harness import Harness
from pulp_sim.triage.reduce.symptom import NAME, Symptom, symptom_of
from pulp_sim.triage.trials import Recipe, SavedCase, Subject

_TEST = f"""import pathlib, pickle, sys
sys.exit(not pickle.load(open(sys.argv[1], "rb")).is_in_file(pathlib.Path("{NAME}")))"""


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
    write_bug_report(folder, best, symptom, report)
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
    write_bug_report(folder, best, symptom, report)


def starting_points(subject: Subject, bad: Recipe) -> Iterator[str]:
    trial = subject.trial(bad)
    assert trial.program
    text = amalgamate.one_file(subject.build, trial.objects, subject.target.cores, trial.program)
    harness = Harness(subject, trial.program).text() if isinstance(subject, SavedCase) else ""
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
    is_better = smaller.count("\n") <= text.count("\n") and _ink(smaller) < _ink(text)
    return smaller if is_better and symptom.is_in(smaller) else text


def _ink(text: str) -> int:
    return len("".join(text.split()))
