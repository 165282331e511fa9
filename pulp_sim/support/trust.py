"""The folders whose configuration and saved cases may run code on this machine, outside the emulator."""

import shlex
from pathlib import Path

from pulp_sim.support.documents import field_of, read_document, write_document
from pulp_sim.support.errors import Untrusted
from pulp_sim.support.files import StrPath, exclusively, repository_of
from pulp_sim.support.text import short_path

_KIND = "trusted folders"


def _list_file() -> Path:
    import platformdirs

    return platformdirs.user_config_path("pulp-sim") / "trusted.json"


def _trusted() -> list[str]:
    path = _list_file()
    return list(field_of(read_document(path, _KIND), "folders", list)) if path.exists() else []


def set_trust(folder: Path, *, is_trusted: bool) -> None:
    with exclusively(_list_file()):
        others = [each for each in _trusted() if each != str(folder)]
        write_document(_list_file(), _KIND, {"folders": others + [str(folder)] * is_trusted})


def is_trusted(file: StrPath) -> bool:
    """Trust covers the folders below, but not a repository that has been cloned into one of them."""
    folder = Path(file).absolute().parent.resolve()
    top = repository_of(folder) or Path(folder.anchor)
    return any(str(each) in _trusted() for each in (folder, *folder.parents) if each.is_relative_to(top))


def refusal(file: StrPath, what: str, project: Path) -> Untrusted:
    command = shlex.join(["pulp-sim", "trust", short_path(project)])
    wish = f"{short_path(Path(file))} asks for {what}"
    return Untrusted(f"{wish}, which can run code on this machine; to allow that: {command}")
