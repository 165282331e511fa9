"""Finds the sources of a saved case in the project where the case now lies, which may be another clone."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from pulp_sim.support.files import repository_of


def root_of(sources: Sequence[str], folder: Path) -> Path | None:
    """The repository that holds the sources of a case which is saved in `folder`."""
    places = (repository_of(each) for each in (folder, Path.cwd(), *map(Path, sources[:1])))
    return next(
        (root for root in places if root and any(Path(s).is_relative_to(root) for s in sources)), None
    )


def follower(sources: Sequence[str], saved_in: Path, root: Path | None, now: Path) -> Callable[[str], str]:
    """For a case that has gone from `saved_in` to `now`. If it has gone alone, its paths stay as they are."""
    root, clone = root or repository_of(saved_in), repository_of(now)

    def in_clone(path: str) -> str:
        assert root and clone
        return str(clone / Path(path).relative_to(root)) if Path(path).is_relative_to(root) else path

    def beside_case(path: str) -> str:
        moved = os.path.normpath(now / os.path.relpath(path, saved_in))
        return moved if Path(moved).exists() else path

    if root and clone:
        is_there = (in_clone(each) != each and Path(in_clone(each)).exists() for each in sources)
        if root == clone or Path(in_clone(str(saved_in))) == now or any(is_there):
            return lambda path: in_clone(path) if Path(path).is_relative_to(root) else beside_case(path)
    if root and not clone:  # a copy or an archive of the repository
        for folder in now, *now.parents:
            inside = [Path(each).relative_to(root) for each in sources if Path(each).is_relative_to(root)]
            if inside and all((folder / each).exists() for each in inside):
                clone = folder
                return in_clone
    return beside_case
