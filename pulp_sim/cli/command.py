"""The command line: parse into a request, call one workflow, hand its result to report/.

Each verb imports what it needs when it runs, so that --help is quick.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, get_type_hints

import click

from pulp_sim import __version__
from pulp_sim.cli import apps, audit, cycles, golden, info, kernels, miscompiles, replay
from pulp_sim.cli.outputs import protect_inputs, red_until_finished
from pulp_sim.cli.project import configured
from pulp_sim.cli.requests import Request, filled
from pulp_sim.cli.signals import interrupted_status, treat_as_ctrl_c
from pulp_sim.report.terminal import print_json, say, stdout_for_json
from pulp_sim.support.errors import Error


@contextlib.contextmanager
def _closed_pipe_as_error() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise Error("the output was closed before it was complete") from None


class Verbs(click.Group):
    """click would exit with 1 on a closed pipe, and that status means that something was found."""

    def make_context(self, *args: Any, **options: Any) -> click.Context:
        with _closed_pipe_as_error():
            return super().make_context(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        with _closed_pipe_as_error():
            return super().invoke(ctx)


@click.group(cls=Verbs, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="pulp-sim")
def cli() -> None:
    """Run, check, fuzz and time PULP kernels on an emulated cluster.

    Exit status: 0 pass, 1 something was found, 2 bad usage, a build error or a broken environment.
    """


def _guarded(verb: Callable[[Any], int], /, **values: Any) -> int:
    """A verb's annotation says which request it takes."""
    request: Request = filled(get_type_hints(verb)["request"], configured(values))
    protect_inputs(request)
    with (
        red_until_finished(request.reports),
        stdout_for_json() if request.reports.as_json else contextlib.nullcontext(),
    ):
        return verb(request)


for module in (kernels, replay, golden, audit, apps, miscompiles, cycles, info):
    for command in vars(module).values():
        if isinstance(command, click.Command) and command.callback:
            command.callback = functools.partial(_guarded, command.callback)
            cli.add_command(command)


def main() -> NoReturn:
    # Golden models are too small to gain from threads, and each thread reserves address space.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    treat_as_ctrl_c()
    if sys.stdout:  # with a buffer even under PYTHONUNBUFFERED, where a short write would go unnoticed
        sys.stdout = os.fdopen(
            sys.stdout.fileno(), "w", encoding=sys.stdout.encoding, errors="backslashreplace", closefd=False
        )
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
        _fail("interrupted", interrupted_status())


def _fail(message: str, status: int = 2) -> NoReturn:
    with contextlib.suppress(OSError):  # the output itself may be what failed
        say(f"pulp-sim: error: {message}", err=True)
    with contextlib.suppress(OSError):
        if "--json" in sys.argv:
            print_json({"error": message})
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with contextlib.suppress(OSError):  # Python would flush it again at exit, and change the status
            stream.close()
    sys.exit(status)
