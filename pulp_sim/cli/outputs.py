"""Refuses an output file that cannot be made or would destroy an input, before any work is done."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pulp_sim.support.errors import Error
from pulp_sim.support.files import refuse_to_overwrite

_OUTPUTS = ("output", "junit", "timeline", "plot", "save_baseline", "sarif", "save_known", "dump")
_INPUTS = ("files", "words", "kernels", "ops", "paths", "config", "golden", "inputs", "compare", "target")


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
