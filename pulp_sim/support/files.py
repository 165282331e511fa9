"""Where the shipped C lives, and how files are written."""

import os
import secrets
from pathlib import Path

from pulp_sim.support.errors import Error

PACKAGE = Path(__file__).resolve().parent.parent
# A wheel holds these two inside the package; a checkout has them beside it.
_ROOT = PACKAGE if (PACKAGE / "toolchain").is_dir() else PACKAGE.parent
NATIVE = PACKAGE / "native"
TOOLCHAIN = _ROOT / "toolchain"
KERNELS = _ROOT / "c_kernels"

# What the debug information calls TOOLCHAIN, so that our frames are known in an ELF built elsewhere.
RUNTIME_PREFIX = "/<pulp-sim>"

StrPath = str | os.PathLike[str]


def write_atomically(path: StrPath, content: bytes) -> None:
    """Leave either the old file or the whole new one, whatever happens."""
    final = Path(path)
    partial = final.parent / f".{secrets.token_hex(8)}.partial"
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            partial.replace(final)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise Error(f"cannot write {final}: {error.strerror}") from None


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
