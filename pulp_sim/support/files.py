"""Where the shipped C lives, and how files are written."""

import codecs
import contextlib
import errno
import fcntl
import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pulp_sim.support.errors import Error

PACKAGE = Path(__file__).resolve().parent.parent
# A wheel holds these two inside the package; a checkout has them beside it.
_ROOT = PACKAGE if (PACKAGE / "toolchain").is_dir() else PACKAGE.parent
NATIVE = PACKAGE / "native"
ENGINE_HEADER = NATIVE / "core" / "api.h"
TOOLCHAIN = _ROOT / "toolchain"
SERVICES_HEADER = TOOLCHAIN / "include" / "pulp_sim" / "services.h"
KERNELS = _ROOT / "c_kernels"

# What the debug information calls TOOLCHAIN, so that our frames are known in an ELF built elsewhere.
RUNTIME_PREFIX = "/<pulp-sim>"

SOURCE_LIMIT = 64 << 20
TOML_LIMIT = 1 << 20
OWN_FOLDER = ".pulp-sim"

StrPath = str | os.PathLike[str]


def write_atomically(path: StrPath, content: bytes, *, is_named: bool = True) -> None:
    """Leave either the old file or the whole new one. Links, pipes and devices stay what they are.

    If we chose the file's name, a link of that name is not the user's wish, and is replaced.
    """
    try:
        if not is_named and Path(path).is_symlink():
            Path(path).unlink()
        mode = Path(path).stat().st_mode if Path(path).exists() else None
        if mode is None or stat.S_ISREG(mode):
            _replace(Path(os.path.realpath(path)), content, mode)
        else:
            # Opened without blocking, so that a pipe which nobody reads is an error and no hang.
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_NONBLOCK), "wb") as node:
                os.set_blocking(node.fileno(), True)
                node.write(content)
    except OSError as error:
        reason = "nothing reads from it" if error.errno == errno.ENXIO else error.strerror
        raise Error(f"cannot write {path}: {reason}") from None


def _replace(final: Path, content: bytes, mode: int | None) -> None:
    if final.is_symlink():  # what realpath leaves of a loop of links
        final.stat()
    final.parent.mkdir(parents=True, exist_ok=True)
    partial = final.parent / f".{secrets.token_hex(8)}.partial"
    try:
        partial.write_bytes(content)
        if mode is not None:
            partial.chmod(stat.S_IMODE(mode))
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def exclusively(path: StrPath) -> Iterator[None]:
    """For reading a file and writing it back. The lock is on its folder, since the file is replaced."""
    try:
        (folder := Path(os.path.realpath(path)).parent).mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}") from None
    try:
        with contextlib.suppress(OSError):  # some network file systems have no such locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def is_inside(path: StrPath, folder: StrPath) -> bool:
    """With links resolved. What git keeps in the folder does not count as part of it."""
    real, home = (Path(os.path.realpath(each)) for each in (path, folder))
    return real.is_relative_to(home) and ".git" not in real.relative_to(home).parts


def own_folder() -> Path:
    """Where files go if the user names no folder."""
    if not is_inside(OWN_FOLDER, "."):
        raise Error(f"{OWN_FOLDER} is a link to another folder, so nothing is written there")
    return Path(OWN_FOLDER)


def repository_of(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if (folder / ".git").exists()), None)


def refuse_to_overwrite(output: StrPath, inputs: Iterable[StrPath]) -> None:
    """Raise Error if `output` is one of `inputs`, under any name."""
    for path in inputs if Path(output).is_file() else ():
        if os.path.exists(path) and Path(output).samefile(path):  # noqa: PTH110 (it takes any text)
            raise Error(f"the output {output} would overwrite the input {path}")


def read_limited(path: StrPath, limit: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            too_large = os.fstat(file.fileno()).st_size > limit
            content = b"" if too_large else file.read(limit + 1)
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None
    if too_large or len(content) > limit:
        raise Error(f"{path} is larger than the limit of {limit >> 20} MiB")
    return content


def read_toml(path: StrPath) -> dict[str, Any]:
    import tomllib

    content = read_limited(path, TOML_LIMIT)
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Error(f"{path} is in UTF-16, and TOML has to be UTF-8; save it as that")
    try:
        return tomllib.loads(content.decode("utf-8-sig", "replace"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Error(f"{path} is not valid TOML: {error}") from None
