"""Bulky parts of a JSON file that nobody needs to read, each in one line."""

import base64
import json
import zlib
from typing import Any

from pulp_sim.support.errors import Error

_LARGEST = 1 << 30  # bytes, unpacked


def packed(content: Any) -> str:
    return base64.b64encode(zlib.compress(json.dumps(content, separators=(",", ":")).encode())).decode()


def unpacked(text: str) -> Any:
    try:
        return json.loads(zlib.decompressobj().decompress(base64.b64decode(text), _LARGEST))
    except (ValueError, TypeError, RecursionError, zlib.error) as error:
        raise Error(f"its packed data cannot be read: {error}") from None
