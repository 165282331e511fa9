""".npz files, read without pickle and written so that the bytes depend on the arrays alone."""

import io
import struct
import zipfile
from collections.abc import Mapping

import numpy as np

from pulp_sim.model.values import Array
from pulp_sim.support.errors import Error
from pulp_sim.support.files import StrPath, read_limited

SIZE_LIMIT = 1 << 30


def read_arrays(path: StrPath) -> dict[str, Array]:
    content = io.BytesIO(read_limited(path, SIZE_LIMIT))
    try:
        with zipfile.ZipFile(content) as archive:
            if sum(member.file_size for member in archive.infolist()) > SIZE_LIMIT:
                raise Error(f"it unpacks to more than the limit of {SIZE_LIMIT >> 20} MiB")
            names = [name for name in archive.namelist() if name.endswith(".npy") and "/" not in name]
            return {
                name[:-4]: np.lib.format.read_array(archive.open(name), allow_pickle=False) for name in names
            }
    except Exception as error:  # a damaged file can make zipfile or numpy raise anything
        raise Error(f"cannot read {path} as an .npz file of plain arrays: {error}") from None


def pack_arrays(arrays: Mapping[str, Array]) -> bytes:
    """numpy has changed the padding of its headers before, so they are written here."""
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, given in arrays.items():
            array = (
                given.astype(np.float32) if given.dtype.name == "bfloat16" else given
            )  # .npy has no such type
            header = f"{{'descr': '{array.dtype.str}', 'fortran_order': False, 'shape': {array.shape}}}"
            header += " " * (-(len(header) + 11) % 64) + "\n"
            start = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode()
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), start + array.tobytes())
    return content.getvalue()
