"""What goes wrong outside the guest. Faults of the guest are findings, not errors."""

import difflib
from collections.abc import Iterable


class Error(Exception):
    """Bad input, a failed build or a broken environment. The message is meant for the user."""


class BuildError(Error):
    """The compiler or the linker refused the sources."""

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


class CompilerCrash(BuildError):
    """The compiler crashed, or did not finish."""


class Unsupported(Error):
    """The sources cannot run this case: they lack an entry point or a struct field."""


class Excluded(Unsupported):
    """The user has said that the kernel does not claim to handle this case."""


class Untrusted(Error):
    """A file that was found, not named, asks for something that can run code on this machine."""


class Mistake(Error):
    """A user's operator or binding is wrong, so no verdict on the kernel can be given."""


class Overflow(Error):
    """With these inputs, the right result is not a finite number."""


class DoesNotFit(Error):
    """The case needs more L1 or L2 than the target has."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not a known `what`, with the nearest that is."""
    by_lower_case = {option.lower(): option for option in known}
    message = f"unknown {what} {name!r}"
    if nearest := difflib.get_close_matches(name.lower(), by_lower_case, n=1):
        return f"{message}; did you mean {by_lower_case[nearest[0]]!r}?"
    if 0 < len(by_lower_case) <= 24:
        return f"{message}; choose from {', '.join(by_lower_case.values())}"
    return message
