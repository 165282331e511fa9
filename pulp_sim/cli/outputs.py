"""The files that a verb writes: none may destroy an input, and no old report may outlive a failed run."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from pulp_sim.cli.requests import READ, WRITTEN, Reports, Request, files_of
from pulp_sim.support.errors import Error
from pulp_sim.support.files import refuse_to_overwrite

_UNFINISHED = "the run did not finish"


def protect_inputs(request: Request) -> None:
    if request.reports.plot:
        from pulp_sim.report.plot import plot_format

        plot_format(request.reports.plot)
    inputs = [path for _, path in files_of(request, READ)]
    for name, output in files_of(request, WRITTEN):
        known = [request.gating.known] if request.gating.known and name != "save_known" else []
        refuse_to_overwrite(output, [*inputs, *known])
        # `build -o main.c util.c` has left out the output's name.
        sources = (".c", ".s") if request.writes_header else (".c", ".s", ".h")
        if Path(output).is_file() and Path(output).resolve().suffix.lower() in sources:
            raise Error(f"the output {output} would overwrite a source file")


@contextlib.contextmanager
def red_until_finished(reports: Reports) -> Iterator[None]:
    """CI reads these reports whatever became of the command, even if it was killed."""
    _write_failure(reports, _UNFINISHED, only_over_old=True)
    try:
        yield
    except (Error, KeyboardInterrupt) as error:
        _write_failure(reports, str(error) or _UNFINISHED, only_over_old=False)
        raise


def _write_failure(reports: Reports, message: str, *, only_over_old: bool) -> None:
    for name, path in ("junit", reports.junit), ("sarif", reports.sarif):
        if path and (Path(path).is_file() or not only_over_old):
            from pulp_sim.findings.summary import Summary
            from pulp_sim.report import junit, sarif

            with contextlib.suppress(Error):  # the run's own error, or its own attempt to write, says more
                (junit.write_junit if name == "junit" else sarif.write_sarif)(path, Summary(error=message))
