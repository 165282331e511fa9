"""Turns a command's options into the objects that they describe."""

import contextlib
import fnmatch
import functools
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from pulp_sim.cli.options import DEFAULT_CFLAGS, Options
from pulp_sim.isa.sets import SETS
from pulp_sim.model.engine import Engine, choose_engine
from pulp_sim.report.terminal import note
from pulp_sim.support.errors import Error
from pulp_sim.support.text import short_path

if TYPE_CHECKING:
    from pulp_sim.build.sources import Build
    from pulp_sim.cases.runner import CaseRunner
    from pulp_sim.gate.workflow import Gate
    from pulp_sim.golden.vectors import Golden
    from pulp_sim.kernels.catalog import Catalog
    from pulp_sim.kernels.kernel import Kernel
    from pulp_sim.model.case import Case
    from pulp_sim.model.target import Target


def target_of(options: Options) -> "Target":
    from pulp_sim.model.target import Target, parse_size

    named = options.get("target")
    target = Target.from_fields(options.get("project_target", {}) if not named else {})
    target = Target.load(named) if named and named != "pulp-open" else target
    changes = {name: parse_size(options[name]) for name in ("l1", "l2") if options.get(name)}
    return replace(target, **changes, cores=target.cores if options["cores"] is None else options["cores"])


def is_excluded(options: Options, path: str | Path) -> bool:
    """A glob may match the whole path, its end, or a folder on the way."""
    from pulp_sim.ops.conditions import is_condition

    globs = [os.path.normpath(text) for text in options["exclude"] if not is_condition(text)]
    starts = [start for each in globs for start in (os.path.normpath(Path.cwd() / each), f"*/{each}")]
    forms = [*starts, *(f"{start}/*" for start in starts)]
    return any(fnmatch.fnmatchcase(str(path), form) for form in forms)


def restricted(options: Options, kernels: "Sequence[Kernel]") -> "list[Kernel]":
    """With the project's ranges, and without the shapes that --exclude names."""
    from pulp_sim.ops.conditions import exclusions_of, is_condition
    from pulp_sim.ops.ranges import ranges_by_operator

    every, ops = list(catalog_of(options).ops.values()), [kernel.op for kernel in kernels]
    exclusions = exclusions_of(ops, every, list(filter(is_condition, options["exclude"])))
    try:
        ranges = ranges_by_operator(every, options.get("project_ranges", {}))
    except Error as error:
        raise Error(f"{short_path(options['config'])}: ranges: {error}") from None
    return [
        each.changed(ranges=ranges[each.op.name], exclusions=exclusions[each.op.name]) for each in kernels
    ]


def require_trust(options: Options, *keys: str) -> None:
    """For a command that cannot do without these keys of the configuration."""
    for key in keys:
        if refusal := options.get(f"untrusted_{key}"):
            raise refusal


def do_without_own_operators(options: Options, names: Sequence[str]) -> None:
    """If the configuration's operators file may not run, a command on built-in operators goes on."""
    from pulp_sim.ops.registry import all_ops

    if refusal := options.get("untrusted_ops"):
        if not set(names) <= all_ops().keys() | catalog_of(options).own.keys():
            raise refusal
        note(f"going on without it: {refusal}")
        known = catalog_of(options).ops  # the rest of these may be about the operators in that file
        ranges = options.get("project_ranges", {}).items()
        options["project_ranges"] = {k: v for k, v in ranges if k in known or not isinstance(v, dict)}
        options["untrusted_ops"] = None


def build_of(options: Options, sources: Sequence[str]) -> "Build":
    from pulp_sim.build import flags
    from pulp_sim.build.sources import Build

    require_trust(options, "cc", "cflags")
    cflags = DEFAULT_CFLAGS if options["cflags"] is None else options["cflags"]
    build = Build(
        sources,
        cc=options["cc"] or "clang",
        cflags=cflags,
        include=options["include"],
        define=options["define"],
        isa=options["isa"],
    )
    if build.sources and options.get("exclude"):
        if not (kept := [source for source in build.sources if not is_excluded(options, source)]):
            raise Error("--exclude leaves no source file")
        build = build.with_sources(kept)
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
    op = words.pop(0) if words and "=" not in words[0] else None
    given = assignments(words)
    if op:
        do_without_own_operators(options, [op])
        _point_to_options(options, op, given)
    elif others := given.keys() - {"dtype"}:
        raise Error(f"name an operator before {min(others)}={given[min(others)]}; `pulp-sim list` shows them")
    return op, given


def _point_to_options(options: Options, op: str, given: dict[str, str]) -> None:
    flags = {flag for option in click.get_current_context().command.params for flag in option.opts}
    for name in given.keys() - {param.name for param in catalog_of(options).find(op).params}:
        if (flag := f"--{name.replace('_', '-')}") in flags:
            raise Error(f"{op} has no parameter {name!r}; did you mean the option {flag}?")


def is_on_command_line(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def note_ignored(reason: str, *names: str) -> None:
    """Say which of these options were given although they have no effect."""

    for option in click.get_current_context().command.params:
        if option.name and option.name in names and is_on_command_line(option.name):
            note(f"{option.opts[-1]} is ignored: {reason}")


def named(op: str | None) -> str:
    if op is None:
        raise Error("name an operator; `pulp-sim list` shows them")
    return op


def catalog_of(options: Options) -> "Catalog":
    from pulp_sim.kernels.catalog import catalog_of_files

    return catalog_of_files(tuple(options.get("ops") or ()))


def kernels_of(options: Options, op: str | None, given: dict[str, Any], cores: int) -> "list[Kernel]":
    """The kernels of one operator, or of each that has the step and the parameters."""
    from pulp_sim.kernels.resolve import resolved

    if wanted := [op] if op else options.get("operators"):
        do_without_own_operators(options, wanted)
    require_trust(options, "ops")
    catalog = catalog_of(options)
    if op or options["entry"]:
        ops = [catalog.find(named(op))]
    elif options.get("operators"):
        ops = list(map(catalog.find, options["operators"]))
    elif catalog.files and not options["kernels"]:
        ops = list(dict.fromkeys([*catalog.own.values(), *(each.op for each in catalog.kernels.values())]))
    else:
        ops = list(catalog.ops.values())
    if not op:
        ops = [
            o
            for o in ops
            if options["step"] in (None, *o.steps) and given.keys() <= {p.name for p in o.params}
        ]
    build = build_of(options, options["kernels"])
    kernels = [_with_options(kernel, options, build) for each in ops for kernel in catalog.kernels_of(each)]
    usable = [kernel for kernel in kernels if kernel.op.is_built_in or kernel.given_build.sources]
    if kernels and not usable:
        raise Error(f"{kernels[0].op.name} has no built-in kernel, so it needs sources; see --kernels")
    return resolved(
        restricted(options, usable),
        cores,
        given,
        options["step"],
        keeps_absent=bool(options.get("operators")),
    )


def _with_options(kernel: "Kernel", options: Options, build: "Build") -> "Kernel":
    """What the command line gives takes the place of what an --ops file has."""
    from pulp_sim.kernels.kernel import tolerance_of
    from pulp_sim.ops.registry import assignments

    if kernel.origin and kernel.origin.variable:
        keeps_sources = kernel.given_build.sources and not is_on_command_line("kernels")
        build = _changed_build(options | {"kernels": ()} if keeps_sources else options, kernel.given_build)
    return kernel.changed(
        given_build=build,
        settings=kernel.settings
        | {name: _literal(text) for name, text in assignments(options["settings"]).items()},
        accumulates=kernel.accumulates or options["accumulates"],
        given_tolerance=tolerance_of(options["rtol"], options["atol"]) or kernel.given_tolerance,
        entry=options["entry"] or kernel.entry,
    )


def runners_of(options: Options, op: str | None, given: dict[str, Any], auto: Engine) -> "list[CaseRunner]":
    from pulp_sim.cases.runner import CaseRunner
    from pulp_sim.sim.observers.observing import Observing

    target, observing = target_of(options), Observing(not options["no_checks"])
    engine = choose_engine(options["engine"], auto=auto)
    return [
        CaseRunner(kernel, target, observing, options["max_instructions"], engine=engine)
        for kernel in kernels_of(options, op, given, target.cores)
    ]


def gate_of(options: Options, verb: str, given: dict[str, Any]) -> "Gate":
    from pulp_sim.gate.workflow import Gate

    if options.get("since"):
        note_ignored("--since takes its place", "known")
    search = verb, given, list(options.get("data", ())) or None
    return Gate(search, options["known"], options["save_known"], options.get("since"))


def _literal(text: str) -> int | float | str:
    with contextlib.suppress(ValueError):
        return int(text, 0)
    with contextlib.suppress(ValueError):
        return float(text)
    return text


def _changed_build(options: Options, build: "Build") -> "Build":
    from pulp_sim.build import flags
    from pulp_sim.build.architecture import is_architectural
    from pulp_sim.build.sources import Build

    steering = flags.split(build.options if options["cflags"] is None else options["cflags"])
    if isa := options["isa"]:
        steering = (*(f for f in steering if not is_architectural(f)), f"-march={SETS[isa].march}")
    changed = build.with_options(options["cc"] or build.cc, steering)
    sources = options.get("kernels") or build.sources
    return Build(
        sources, cc=changed.cc, cflags=changed.flags, include=options["include"], define=options["define"]
    )


def saved_case(options: Options, path: str, engine: Engine) -> "tuple[CaseRunner, Case]":
    """A saved case, with whatever the command line changes of its build."""
    from pulp_sim.cases.saved import Changes, load_case

    change = functools.partial(_changed_build, options | {"cc": None, "cflags": None})
    changes = Changes(
        options["cc"], options["cflags"], catalog_of(options) if options["ops"] else None, change
    )
    return load_case(path, changes, engine)


def golden_file(options: Options, path: str) -> "Golden":
    from pulp_sim.golden.vectors import Golden, stored_operator

    own = catalog_of(options).own
    return Golden.load(path, own.get(stored_operator(path) or "") if own else None)
