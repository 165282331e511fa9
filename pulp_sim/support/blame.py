"""Turns an exception in a user's own Python into a message with its line."""

import sysconfig
import traceback
from collections.abc import Callable
from typing import Any

from pulp_sim.support.errors import Error, Mistake
from pulp_sim.support.files import PACKAGE
from pulp_sim.support.text import short_path

_NOT_THE_USERS = (f"{PACKAGE}/", "<frozen", *(sysconfig.get_path(name) for name in ("stdlib", "purelib")))


class blaming:
    """Our own errors pass, since they are how a user's function refuses a shape."""

    __slots__ = ("_function", "_what")  # a class, since each case enters many and a generator is slow

    def __init__(self, what: str, function: Callable[..., Any] | None = None) -> None:
        self._what, self._function = what, function

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if kind and isinstance(error, Exception | SystemExit) and not isinstance(error, Error | MemoryError):
            raise mistake(self._what, self._function, error) from error


def mistake(what: str, function: Callable[..., Any] | None, error: BaseException) -> Mistake:
    """At the deepest line of the user's that `error` passed through, or else where `function` begins."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [(frame.filename, frame.lineno) for frame in frames]
    places = [place for place in places if not place[0].startswith(_NOT_THE_USERS)]
    text = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError):
        places = [(error.filename, error.lineno)] if error.filename else places  # a NUL byte has no place
        text = f"SyntaxError: {error.msg}"
    elif not places and (code := getattr(function, "__code__", None)):
        places = [(code.co_filename, code.co_firstlineno)]
    where = "".join(f"{short_path(file)}:{line}: " for file, line in places[-1:])
    return Mistake(f"{where}a mistake in {what}: {text}")
