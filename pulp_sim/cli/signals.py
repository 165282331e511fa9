"""SIGTERM and SIGHUP end a run as Ctrl-C does: with its findings, and with no process left behind."""

import signal
import sys

_RETRY_SECONDS = 0.01

_received: list[int] = []


def treat_as_ctrl_c() -> None:
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup has asked to ignore it
            signal.signal(number, _interrupt)
    sys.unraisablehook = _retry_lost_interrupt


def _interrupt(number: int, frame: object) -> None:
    is_first = not _received  # asked first, since this handler can itself be interrupted
    _received.append(number)
    # `timeout` signals the process and then its group. The second signal must not cut the report short.
    if is_first:
        raise KeyboardInterrupt


def _retry_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python ignores what is raised in a finaliser or a fork hook, and here too. So a timer raises it."""
    if lost.exc_type is KeyboardInterrupt:
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, _RETRY_SECONDS)
    else:
        sys.__unraisablehook__(lost)


def interrupted_status() -> int:
    """The exit status that a shell gives for the signal."""
    return 128 + (_received[0] if _received else signal.SIGINT)
