"""Options that several verbs share, and the objects that they describe."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from pulp_sim.isa.sets import SETS
from pulp_sim.model.case import DATA_KINDS
from pulp_sim.model.engine import ENGINES, Engine
from pulp_sim.support.errors import Error

if TYPE_CHECKING:
    from pulp_sim.build.sources import Build
    from pulp_sim.model.case import Case
    from pulp_sim.model.target import Target
    from pulp_sim.testing.kernel import Kernel
    from pulp_sim.testing.runner import CaseRunner

Options = dict[str, Any]
Decorator = Callable[[Any], Any]

DEFAULT_CFLAGS = "-O3 -ffast-math"


def group(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def compiler(*, several: bool = False) -> Decorator:
    more = " Repeat it to compare." * several
    return group(
        click.option(
            "--cc",
            multiple=several,
            envvar="PULP_SIM_CC",
            metavar="CC",
            help=f"clang (bundled, the default), gcc, a name or a path.{more}",
        ),
        click.option(
            "--cflags", multiple=several, metavar="FLAGS", help=f"Instead of '{DEFAULT_CFLAGS}'.{more}"
        ),
        click.option(
            "--isa",
            type=click.Choice(list(SETS), case_sensitive=False),
            envvar="PULP_SIM_ISA",
            help="The instruction set. Default: what -march, the compiler or the ELF implies, else rv32imfc.",
        ),
        click.option("-I", "include", multiple=True, metavar="DIR", help="As for a C compiler."),
        click.option("-D", "define", multiple=True, metavar="NAME[=VALUE]", help="As for a C compiler."),
    )


def cores(help: str = "1 to 16, default 8; defines NUM_CORES.", kind: Any = int) -> Decorator:
    return click.option("--cores", type=kind, envvar="PULP_SIM_CORES", metavar="N", help=help)


memories = group(
    click.option("--l1", envvar="PULP_SIM_L1", metavar="SIZE", help="Default 64K."),
    click.option("--l2", envvar="PULP_SIM_L2", metavar="SIZE", help="Default 1600K."),
    click.option(
        "--target", envvar="PULP_SIM_TARGET", metavar="FILE.toml", help="A chip other than pulp-open."
    ),
)
limit = click.option(
    "--max-instructions", type=click.IntRange(1, 1 << 62), metavar="N", help="Beyond this a run is a hang."
)
engine = click.option(
    "--engine",
    type=click.Choice(ENGINES),
    default="auto",
    help="What runs the code. Results do not depend on it.",
)
no_checks = click.option("--no-checks", is_flag=True, help="Turn the checkers off.")
running = group(memories, no_checks, limit, engine)
step = click.option(
    "--step", type=click.Choice(["forward", "weight_grad", "input_grad"]), help="Default: all."
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, (1 << 63) - 1),
    default=0,
    metavar="N",
    help="The same seed gives the same data.",
)
data = click.option(
    "--data", type=click.Choice(DATA_KINDS), multiple=True, help="Repeatable. Default: every kind."
)
as_json = click.option("--json", "as_json", is_flag=True, help="One JSON object on stdout, and nothing else.")
operator = click.argument("words", nargs=-1, metavar="[OP] [NAME=VALUE]...")
users_kernels = group(
    click.option(
        "--kernels",
        multiple=True,
        metavar="FILE.c",
        help="Your sources, not the built-in kernels. Repeatable; globs work.",
    ),
    click.option(
        "--set", "settings", multiple=True, metavar="FIELD=VALUE", help="Set a field of your argument struct."
    ),
    click.option("--accumulates", is_flag=True, help="Your gradient kernels add to their outputs."),
    click.option(
        "--rtol",
        type=float,
        default=0.0,
        metavar="R",
        help="Allow a relative error, for a kernel that approximates.",
    ),
    click.option("--atol", type=float, default=0.0, metavar="A", help="Allow an absolute error."),
)
saving = click.option(
    "--save-to",
    default=".pulp-sim",
    metavar="DIR",
    help="Where failing cases are kept for replay.",
    show_default=True,
)
junit = click.option("--junit", metavar="FILE", help="Also write JUnit XML.")


def target_of(options: Options) -> "Target":
    from pulp_sim.model.target import Target, parse_size

    named = options.get("target")
    target = Target.load(named) if named and named != "pulp-open" else Target()
    changes = {name: parse_size(options[name]) for name in ("l1", "l2") if options.get(name)}
    return replace(target, **changes, cores=target.cores if options["cores"] is None else options["cores"])


def build_of(options: Options, sources: Sequence[str]) -> "Build":
    from pulp_sim.build import flags
    from pulp_sim.build.sources import Build
    from pulp_sim.report.terminal import note

    cflags = DEFAULT_CFLAGS if options["cflags"] is None else options["cflags"]
    build = Build(
        sources,
        cc=options["cc"] or "clang",
        cflags=cflags,
        include=options["include"],
        define=options["define"],
        isa=options["isa"],
    )
    if build.architecture.has_soft_floats_on(build.compiler):
        note(f"{build.compiler} cannot keep floats in the integer registers, so it computes them in software")
    if dropped := [flag for flag in dict.fromkeys(build.flags) if flags.is_dropped(flag, build.compiler)]:
        note(f"dropped {' '.join(dropped)}: only for PULP's own toolchain, or of no use here")
    return build


def split_words(options: Options) -> tuple[str | None, dict[str, str]]:
    """The operator and its parameters. Sources among them, which the shell made of a glob, join --kernels."""
    from pulp_sim.build.sources import SOURCE_SUFFIXES
    from pulp_sim.ops.registry import assignments

    sources = [word for word in options["words"] if options.get("kernels") and word.endswith(SOURCE_SUFFIXES)]
    options["kernels"] = (*options.get("kernels", ()), *sources)
    words = [word for word in options["words"] if word not in sources]
    if words and "=" in words[0]:
        raise Error(f"name an operator before {words[0]}; `pulp-sim list` shows them")
    given = assignments(words[1:])
    if words:
        _point_to_options(words[0], given)
    return words[0] if words else None, given


def _point_to_options(op: str, given: dict[str, str]) -> None:
    from pulp_sim.ops.registry import find_op

    flags = {flag for option in click.get_current_context().command.params for flag in option.opts}
    for name in given.keys() - {param.name for param in find_op(op).params}:
        if (flag := f"--{name.replace('_', '-')}") in flags:
            raise Error(f"{op} has no parameter {name!r}; did you mean the option {flag}?")


def note_ignored(reason: str, *names: str) -> None:
    """Say which of these options were given although they have no effect."""
    from pulp_sim.report.terminal import note

    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE:
            note(f"{option.opts[-1]} is ignored: {reason}")


def named(op: str | None) -> str:
    if op is None:
        raise Error("name an operator; `pulp-sim list` shows them")
    return op


def kernels_of(options: Options, op: str | None) -> "list[Kernel]":
    """The kernel of one operator, or of each that has the step."""
    from pulp_sim.ops.registry import all_ops, assignments, find_op
    from pulp_sim.testing.kernel import Kernel

    ops = [find_op(op)] if op else [o for o in all_ops().values() if options["step"] in (None, *o.steps)]
    build = build_of(options, options["kernels"])
    settings = {name: _literal(value) for name, value in assignments(options["settings"]).items()}
    how = {name: options[name] for name in ("accumulates", "rtol", "atol")}
    return [Kernel(each, build, settings=settings, **how) for each in ops]


def _literal(text: str) -> int | float | str:
    with contextlib.suppress(ValueError):
        return int(text, 0)
    with contextlib.suppress(ValueError):
        return float(text)
    return text


def saved_case(options: Options, path: str, engine: Engine) -> "tuple[CaseRunner, Case]":
    """A saved case, with whatever the command line changes of its build."""
    from pulp_sim.build import flags
    from pulp_sim.build.architecture import is_architectural
    from pulp_sim.build.sources import Build
    from pulp_sim.testing.saved import load_case

    def rebuilt(saved: "Build") -> "Build":
        steering = flags.split(saved.options if options["cflags"] is None else options["cflags"])
        if isa := options["isa"]:
            steering = (*(f for f in steering if not is_architectural(f)), f"-march={SETS[isa].march}")
        changed = saved.with_options(options["cc"] or saved.cc, steering)
        sources = options.get("kernels") or saved.sources
        return Build(
            sources, cc=changed.cc, cflags=changed.flags, include=options["include"], define=options["define"]
        )

    return load_case(path, rebuilt, engine)
