"""The files that a verb writes: none may destroy an input, and no old report may outlive a failed run."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pulp_sim.support.errors import Error
from pulp_sim.support.files import refuse_to_overwrite

_OUTPUTS = ("output", "junit", "timeline", "plot", "save_baseline", "sarif", "save_known", "dump")
_INPUTS = ("files", "words", "kernels", "ops", "paths", "config", "golden", "inputs", "compare", "target")
_UNFINISHED = "the run did not finish"


def protect_inputs(options: Mapping[str, Any]) -> None:
    if options.get("plot"):
        from pulp_sim.report.plot import plot_format

        plot_format(options["plot"])
    given = [options.get(name) or () for name in _INPUTS]
    inputs = [path for value in given for path in ([value] if isinstance(value, str) else value)]
    for name, output in ((name, options[name]) for name in _OUTPUTS if options.get(name)):
        known = [options["known"]] if options.get("known") and name != "save_known" else []
        refuse_to_overwrite(output, [*inputs, *known])
        # `build -o main.c util.c` has left out the output's name. Only `golden` writes C, as a header.
        sources = (".c", ".s") if "prefix" in options else (".c", ".s", ".h")
        if Path(output).is_file() and Path(output).resolve().suffix.lower() in sources:
            raise Error(f"the output {output} would overwrite a source file")


@contextlib.contextmanager
def red_until_finished(options: Mapping[str, Any]) -> Iterator[None]:
    """CI reads these reports whatever became of the command, even if it was killed."""
    _write_failure(options, _UNFINISHED, only_over_old=True)
    try:
        yield
    except (Error, KeyboardInterrupt) as error:
        _write_failure(options, str(error) or _UNFINISHED, only_over_old=False)
        raise


def _write_failure(options: Mapping[str, Any], message: str, *, only_over_old: bool) -> None:
    for name in "junit", "sarif":
        if (path := options.get(name)) and (Path(path).is_file() or not only_over_old):
            from pulp_sim.findings.summary import Summary
            from pulp_sim.report import junit, sarif

            with contextlib.suppress(Error):  # the run's own error, or its own attempt to write, says more
                (junit.write_junit if name == "junit" else sarif.write_sarif)(path, Summary(error=message))
