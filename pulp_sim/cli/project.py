"""pulp-sim.toml, or [tool.pulp-sim] in pyproject.toml: the options that a project always wants."""

import contextlib
import glob
import os
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from pulp_sim.cli.options import Options
from pulp_sim.support.errors import Error, unknown
from pulp_sim.support.files import read_toml, repository_of
from pulp_sim.support.text import short_path

FORMAT = 1
_KERNEL_VERBS = ("check", "fuzz", "bench", "sweep")
_BUILDING_VERBS = (*_KERNEL_VERBS, "audit", "run")
_GATED_VERBS = ("check", "fuzz", "audit")
# The verbs that read each key. A saved case has its own build, so `replay` and `triage` read none.
_KEYS = {
    **dict.fromkeys(("sources", "set", "rtol", "atol"), _KERNEL_VERBS),
    **dict.fromkeys(("accumulates", "seed", "save-to", "exclude", "ranges"), (*_KERNEL_VERBS, "audit")),
    **dict.fromkeys(("cc", "cflags", "isa", "include", "define", "engine"), _BUILDING_VERBS),
    **dict.fromkeys(("target", "cores", "l1", "l2", "max-instructions"), _BUILDING_VERBS),
    **dict.fromkeys(("known", "strict", "sarif", "junit"), _GATED_VERBS),
    **dict.fromkeys(("cases", "seconds", "jobs"), ("fuzz",)),
    "operators": ("check", "fuzz"),
    "ops": (*_KERNEL_VERBS, "audit", "golden", "list"),
}
_SYNONYMS = {"kernels": "sources", "flags": "cflags"}
_OPTIONS = {"sources": "kernels", "set": "settings"}
_PATHS = ("sources", "ops", "include", "known", "sarif", "junit", "save-to", "target", "cc")
_ADDED_TO = (
    "include",
    "define",
    "set",
    "exclude",
    "ops",
)  # the command line adds to these, and replaces the rest


def apply_project(options: Options) -> None:
    """Fill in the options that the command line and the environment have left alone."""
    context = click.get_current_context()
    if options.get("no_config", True) or not (found := _find(options["config"])):
        return
    path, table = found
    try:
        for key, value in _checked(table).items():
            if context.command.name in _KEYS[key]:
                _apply(context, options, key, value, path.parent)
    except Error as error:
        raise Error(f"{short_path(path)}: {error}") from None
    options["config"] = str(path)


def _find(named: str | None) -> tuple[Path, dict[str, Any]] | None:
    """The nearest such file, from the working directory up to the top of its repository."""
    folders = [Path.cwd(), *Path.cwd().parents]
    folders = folders[: folders.index(root) + 1] if (root := repository_of(Path.cwd())) else folders
    paths = (folder / name for folder in folders for name in ("pulp-sim.toml", "pyproject.toml"))
    for path in [Path(named).absolute()] if named else filter(Path.is_file, paths):
        if path.name != "pyproject.toml":
            return path, read_toml(path)
        if named or b"pulp-sim" in path.read_bytes().replace(
            b"\0", b""
        ):  # another project's mistakes are not ours
            tools = read_toml(path).get("tool")
            if isinstance(tools, dict) and isinstance(tools.get("pulp-sim"), dict):
                return path, tools["pulp-sim"]
    if named:
        raise Error(f"{named} has no [tool.pulp-sim]")
    return None


def _checked(table: Mapping[str, Any]) -> dict[str, Any]:
    if table.get("format", FORMAT) != FORMAT:
        raise Error(f"it has format {table['format']}, and this pulp-sim reads {FORMAT}; upgrade it")
    found = {}
    for name, value in table.items():
        if (key := _SYNONYMS.get(name, name.replace("_", "-"))) in found:
            raise Error(f"{key} is given twice")
        if key not in _KEYS and key != "format":
            raise Error(unknown("key", name, [*_KEYS, *_SYNONYMS]))
        found[key] = value
    found.pop("format", None)
    return found


def _words(key: str, value: Any) -> list[str]:
    if isinstance(value, dict) and key in ("define", "set"):
        return [f"{name}={int(each) if isinstance(each, bool) else each}" for name, each in value.items()]
    values = value if isinstance(value, list) else [value]
    if any(isinstance(each, dict | list | bool) or "\0" in str(each) for each in values):
        raise Error(f"{key} cannot be {value!r:.60}")
    return list(map(str, values))


def _anchor(key: str, folder: Path) -> Callable[[str], str]:
    def anchored(word: str) -> str:
        is_a_name = (key == "cc" and os.sep not in word) or (key, word) == ("target", "pulp-open")
        is_a_glob = key == "sources" and not (folder / word).exists()
        return (
            word
            if is_a_name
            else os.path.normpath(Path(glob.escape(str(folder)) if is_a_glob else folder, word))
        )

    return anchored if key in _PATHS else str


def _apply(context: click.Context, options: Options, key: str, value: Any, folder: Path) -> None:
    if key == "ranges" or (key == "target" and isinstance(value, dict)):
        if not isinstance(value, dict):
            raise Error(f"{key} must be a table")
        options[f"project_{key}"] = value
        return
    if key == "operators":
        options[key] = _words(key, value)
        return
    name = _OPTIONS.get(key, key.replace("-", "_"))
    option = next((each for each in context.command.params if each.name == name), None)
    is_given = context.get_parameter_source(name) is not ParameterSource.DEFAULT
    limits_are_given = any(
        context.get_parameter_source(each) is ParameterSource.COMMANDLINE for each in ("cases", "seconds")
    )
    if (
        not isinstance(option, click.Option)
        or (is_given and key not in _ADDED_TO)
        or (key in ("cases", "seconds") and limits_are_given)
    ):
        return
    if option.is_flag:
        if not isinstance(value, bool):
            raise Error(f"{key} must be true or false, not {value!r:.60}")
        options[name] = value
        return
    words = list(map(_anchor(key, folder), _words(key, value)))
    if key == "cflags":
        words = [_anchored_flags(words if isinstance(value, list) else words[0], folder)]
    if key in ("define", "set"):  # a name on the command line takes the place of the same one here
        names = {word.partition("=")[0] for word in options[name]}
        words = [word for word in words if word.partition("=")[0] not in names]
    if not option.multiple and len(words) != 1:
        raise Error(f"{key} takes one value")
    try:
        own = option.type_cast_value(context, words if option.multiple else words[0])
    except click.BadParameter as error:
        raise Error(f"{key}: {error.message}") from None
    options[name] = (*options[name], *own) if key in _ADDED_TO else own


def _anchored_flags(given: str | list[str], folder: Path) -> str:
    from pulp_sim.build import flags

    with contextlib.chdir(folder):
        return shlex.join(flags.anchored(flags.split(given)))
