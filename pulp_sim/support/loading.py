"""The --ops file that is being run, for the paths and the names that it gives."""

import contextlib
import glob
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple


class OpsFile(NamedTuple):
    folder: Path
    names: dict[str, Any]  # its top level so far
    earlier: list[Any]  # the operators of the files before it


current: ContextVar[OpsFile | None] = ContextVar("current", default=None)


@contextlib.contextmanager
def running(folder: Path, names: dict[str, Any], earlier: Iterable[Any] = ()) -> Iterator[None]:
    token = current.set(OpsFile(folder, names, list(earlier)))
    try:
        yield
    finally:
        current.reset(token)


def located(pattern: str) -> str:
    """A path is relative to that file if it leads somewhere from there, and else to the working directory."""
    file = current.get()
    found = file and glob.glob(pattern, root_dir=file.folder, recursive=True)  # noqa: PTH207
    return str(file.folder / pattern) if file and found else pattern
