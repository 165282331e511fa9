"""Wording shared by every message."""

import re
from pathlib import Path

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out control characters, so that text from a user or a guest cannot drive a terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def short_path(path: str | Path) -> str:
    """Relative to the working directory if it lies below it."""
    try:
        return str(Path(path).relative_to(Path.cwd()))
    except ValueError:
        return str(path)


def tightened(code: str) -> str:
    """With spaces only between words, so that no formatter changes it."""
    return re.sub(r"(?<!\w) | (?!\w)", "", " ".join(code.split()))
