"""A content-addressed store on disk.

An entry is written atomically and ends in a digest of itself, so a parallel run, a kill or a damaged
file costs a rebuild at worst.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import random
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar, cast

from pulp_sim.support.errors import Error
from pulp_sim.support.files import PACKAGE, write_atomically

T = TypeVar("T")

SIZE_LIMIT = 1 << 30
_DIGEST_BYTES = 32
_TRIMS_TO_FILL = 16
_BLOCK = 4096  # a file takes at least this much of the disk


@functools.cache
def directory() -> Path:
    import platformdirs

    usual = Path(os.environ.get("PULP_SIM_CACHE") or platformdirs.user_cache_dir("pulp-sim")).absolute()
    spare = Path(tempfile.gettempdir()) / f"pulp-sim-{os.getuid()}"
    for path in (usual, spare):
        with contextlib.suppress(OSError):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Entries are code that we load, so a folder in /tmp must be our own.
            if os.access(path, os.W_OK) and (path == usual or path.lstat().st_uid == os.getuid()):
                return path
    raise Error(f"cannot write to the cache at {usual} or {spare}; set PULP_SIM_CACHE to a writable folder")


def key(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part if isinstance(part, bytes) else ascii(part).encode()).digest())
    return digest.hexdigest()[:40]


@functools.cache
def code_version() -> str:
    """Changes with the Python that makes and reads entries, so that no release sees another's."""
    layers = ("build", "elf", "isa", "model")
    return key(*(path.read_bytes() for layer in layers for path in sorted((PACKAGE / layer).rglob("*.py"))))


def path_of(name: str) -> Path:
    return directory() / "entries" / name


def load(name: str) -> bytes | None:
    try:
        entry = path_of(name).read_bytes()
    except OSError:
        return None
    content, digest = entry[:-_DIGEST_BYTES], entry[-_DIGEST_BYTES:]
    return content if hashlib.sha256(content).digest() == digest else None


def store(name: str, content: bytes) -> None:
    write_atomically(path_of(name), content + hashlib.sha256(content).digest())
    # A look at the whole folder is slow, so chance picks one write for each so many bytes.
    if random.Random(name).randrange(SIZE_LIMIT // _TRIMS_TO_FILL) < len(content) + _BLOCK:
        _trim()


def remember(name: str, compute: Callable[[], T]) -> T:
    """The stored result of `compute`, which runs only if there is none."""
    if (content := load(name)) is not None:
        return cast(T, pickle.loads(content))
    result = compute()
    store(name, pickle.dumps(result))
    return result


def remember_once(name: str, compute: Callable[[], T]) -> T:
    """Like `remember`, for work so slow that other processes should wait for it, not repeat it."""
    if (content := load(name)) is not None:
        return cast(T, pickle.loads(content))
    with locked(name):
        return remember(name, compute)


@contextlib.contextmanager
def locked(name: str) -> Iterator[None]:
    from filelock import FileLock

    with FileLock(directory() / f"{name}.lock"):
        yield


def _trim() -> None:
    with contextlib.suppress(OSError):  # another process may be trimming too
        entries = [(entry.stat(), entry.path) for entry in os.scandir(path_of(""))]
        total = 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_atime):
            total += status.st_size
            if total > SIZE_LIMIT:
                Path(path).unlink()
