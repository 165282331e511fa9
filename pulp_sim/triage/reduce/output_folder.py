"""The files that a reduction writes, and the check that none of them replaces a file of the user's."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from pulp_sim.support.errors import Error
from pulp_sim.support.files import write_atomically

REDUCED = "reduced.c"
NAMES = (REDUCED, "good.s", "bad.s", "reproduce.sh", "README.md")
# It lists the digests of the files that we wrote, so that one which the user has edited counts as theirs.
_DIGESTS = ".pulp-sim-reduced"
_LARGEST_FILE = 256 << 20


class OutputFolder:
    def __init__(self, path: Path, inputs: Iterable[str] = ()) -> None:
        """Raises an Error if writing the files would destroy an input, or a file that we did not write."""
        self.path, self._inputs = path, list(inputs)
        nearest = next(folder for folder in (path, *path.absolute().parents) if os.path.lexists(folder))
        if not nearest.is_dir():
            raise Error(f"--reduce needs a folder to write to, and {nearest} is not one")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise Error(f"--reduce cannot write to {nearest}: permission denied")
        for name in NAMES:
            self._refuse_to_replace(path / name)

    def write(self, name: str, content: bytes) -> Path:
        path = self.path / name
        self._refuse_to_replace(path)  # it may have appeared during the reduction
        # The digest goes first, so that an interruption cannot leave a file of ours without one.
        write_atomically(self.path / _DIGESTS, b"\n".join([*self._digests(), _digest(content), b""]))
        write_atomically(path, content)
        return path

    def _digests(self) -> list[bytes]:
        return (_content(self.path / _DIGESTS) or b"").split()

    def _refuse_to_replace(self, path: Path) -> None:
        if not os.path.lexists(path):
            return
        advice = "choose another folder with -o"
        if path.exists() and any(Path(given).exists() and path.samefile(given) for given in self._inputs):
            raise Error(f"--reduce would overwrite {path}, which is one of the inputs; {advice}")
        if (content := _content(path)) is None or _digest(content) not in self._digests():
            raise Error(
                f"--reduce would overwrite {path}, which it did not write or which has been edited since; "
                f"move that file, or {advice}"
            )


def _content(path: Path) -> bytes | None:
    """None for anything but a plain, readable file."""
    try:
        is_plain = path.is_file() and not path.is_symlink() and path.stat().st_size <= _LARGEST_FILE
        return path.read_bytes() if is_plain else None
    except OSError:
        return None


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
