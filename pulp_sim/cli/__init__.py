"""The command line. Each verb parses its options, calls one workflow and hands the result to report/."""

import atexit
import gc
from typing import NoReturn


def main() -> NoReturn:
    """The verbs are imported only now, since a build starts stand_ins/ once for each file."""
    # Nearly all that a short command makes is modules, in which the collector finds nothing to free.
    gc.set_threshold(50_000, 2, 2)
    atexit.register(gc.freeze)
    from pulp_sim.cli import command

    command.main()
