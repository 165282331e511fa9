"""The command line: parse, call one workflow, hand its result to report/.

Each verb imports what it needs when it runs, so that --help is quick.
"""

import os
import sys
from typing import NoReturn

import click

from pulp_sim import __version__
from pulp_sim.cli import apps, cycles, info, kernels, miscompiles
from pulp_sim.report.terminal import print_json, say
from pulp_sim.support.errors import Error

INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="pulp-sim")
def cli() -> None:
    """Run, check, fuzz and time PULP kernels on an emulated cluster.

    Exit status: 0 pass, 1 something was found, 2 bad usage, a build error or a broken environment.
    """


for module in (kernels, apps, miscompiles, cycles, info):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            cli.add_command(command)


def main() -> NoReturn:
    # Golden models are too small to gain from threads, and each thread reserves address space.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", os.devnull)  # or it litters the user's folder
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        sys.exit(cli.main(prog_name="pulp-sim", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        _fail(error.format_message())
    except Error as error:
        _fail(str(error))
    except MemoryError:
        _fail("out of memory")
    except OSError as error:
        _fail(f"{error.strerror}: {error.filename}" if error.filename else error.strerror or str(error))
    except (click.Abort, KeyboardInterrupt):
        _fail("interrupted", INTERRUPTED)


def _fail(message: str, status: int = 2) -> NoReturn:
    say(f"pulp-sim: error: {message}", err=True)
    if "--json" in sys.argv:
        print_json({"error": message})
    sys.exit(status)
