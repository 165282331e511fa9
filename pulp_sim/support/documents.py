"""The JSON files that users keep. Each says what it is, and in which version of its format."""

import json
from collections.abc import Mapping
from typing import Any

from pulp_sim.support.errors import Error
from pulp_sim.support.files import StrPath, read_limited, write_atomically
from pulp_sim.support.migrations import MIGRATIONS

SIZE_LIMIT = 128 << 20  # a saved case may hold inputs that fill L2


def newest_format(kind: str) -> int:
    return len(MIGRATIONS[kind]) + 1


def write_document(path: StrPath, kind: str, content: Mapping[str, Any], *, is_named: bool = True) -> None:
    write_atomically(
        path,
        json.dumps({"format": newest_format(kind), "kind": kind, **content}, indent=2).encode() + b"\n",
        is_named=is_named,
    )


def read_document(path: StrPath, kind: str) -> dict[str, Any]:
    return parse_document(read_limited(path, SIZE_LIMIT), str(path), kind)


def kind_of(path: StrPath) -> str | None:
    """What a JSON file says that it is, "" if it is none of ours, and None if it cannot be read."""
    try:
        document = json.loads(read_limited(path, SIZE_LIMIT))
    except (Error, ValueError, RecursionError):
        return None
    return str(document.get("kind", "")) if isinstance(document, dict) and "format" in document else ""


def parse_document(text: bytes | str, name: str, kind: str) -> dict[str, Any]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Error(f"{name} is not valid JSON: {error}") from None
    if (
        not isinstance(document, dict)
        or type(document.get("format")) is not int
        or document.get("kind") != kind
    ):
        raise Error(
            f'{name} is not a {kind} file of pulp-sim: it needs "kind": "{kind}" and a whole "format"'
        )
    if not 1 <= document["format"] <= (newest := newest_format(kind)):
        raise Error(
            f"{name} has format {document['format']}, and this pulp-sim reads up to {newest}; upgrade it"
        )
    try:
        for migrate in MIGRATIONS[kind][document["format"] - 1 :]:
            document |= migrate(document)
    except (Error, LookupError, TypeError, ValueError, AttributeError) as error:
        raise damaged(name, error) from None
    return document


def damaged(name: StrPath, error: Exception) -> Error:
    cause = f"the key {error} is missing" if isinstance(error, KeyError) else error
    return Error(f"{name} is damaged: {cause}")


def field_of(mapping: Mapping[str, Any], name: str, kind: Any) -> Any:
    value = mapping.get(name)
    if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
        raise Error(
            f"the key {name!r} is missing" if name not in mapping else f"{name!r} cannot be {value!r:.40}"
        )
    return value
