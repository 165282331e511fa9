"""A stopwatch that leaves out the time spent compiling in the middle of a run."""

import contextlib
import threading
import time
from collections.abc import Iterator


class _Stops(threading.local):
    seconds = 0.0


_stops = _Stops()


def now() -> float:
    return time.perf_counter() - _stops.seconds


@contextlib.contextmanager
def stopped() -> Iterator[None]:
    reading = now()
    try:
        yield
    finally:
        _stops.seconds += now() - reading
