"""Other processes, here or on a Dask cluster, behind one executor interface."""

import concurrent.futures
import contextlib
import logging
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from typing import Any, TypeVar

from pulp_sim.support.errors import Error

T = TypeVar("T")

_CONNECT_SECONDS = 10
_DEATHS_IN_A_ROW = 5
_POLL_SECONDS = 0.5
_INTERRUPTS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM


class WorkersLost(Error):
    """The campaign cannot go on. What it has found so far still holds."""


class Workers:
    """It connects on first use, and again if a worker's death breaks the executor."""

    def __init__(self, jobs: int, scheduler: str | None) -> None:
        self._count, self._scheduler = jobs, scheduler
        self._executor: Executor | None = None
        self._client: Any = None
        self._cleanup = contextlib.ExitStack()

    def close(self) -> None:
        self._executor = None
        self._cleanup.close()

    def _open(self) -> Executor:
        if self._executor is None:
            self._executor = self._dask(self._scheduler) if self._scheduler else self._processes()
        return self._executor

    def _processes(self) -> Executor:
        others = set(multiprocessing.active_children())
        pool = ProcessPoolExecutor(self._count, multiprocessing.get_context("fork"), _become_worker)
        self._cleanup.callback(pool.shutdown, cancel_futures=True)

        @self._cleanup.callback
        def stop_at_once() -> None:
            for child in set(multiprocessing.active_children()) - others:
                child.kill()

        return pool

    def _dask(self, address: str) -> Executor:
        try:
            from distributed import Client
        except ImportError:
            raise Error("--scheduler needs Dask; install pulp-sim with its extra [dask]") from None
        # Dask logs a traceback for each connection that it loses. We report the loss ourselves.
        for logger in map(logging.getLogger, ("distributed", "distributed.client", "tornado", "asyncio")):
            self._cleanup.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        try:
            self._client = client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            self._cleanup.callback(_disconnect, client)
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise Error(f"found no Dask scheduler with workers at {address}: {error}") from None
        self._count = sum(client.nthreads().values())
        executor: Executor = client.get_executor(pure=False)
        return executor

    def map(self, function: Callable[..., T], tasks: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """Results in order, with only a few tasks ahead."""
        tasks, deaths = iter(tasks), 0
        ahead: deque[tuple[Any, ...]] = deque()
        futures: deque[Future[T]] = deque()
        try:
            while True:
                try:
                    executor = self._open()
                    while len(ahead) < 3 * self._count and (task := next(tasks, None)):
                        ahead.append(task)
                    with _uninterrupted():
                        for task in list(ahead)[len(futures) :]:
                            futures.append(executor.submit(function, *task))
                    if not futures:
                        return
                    result = self._result(futures[0])
                except BrokenExecutor:
                    if (deaths := deaths + 1) == _DEATHS_IN_A_ROW:
                        raise WorkersLost(
                            "the worker processes keep dying; is the machine out of memory?"
                        ) from None
                    self.close()
                    futures.clear()
                    continue
                except Exception as error:
                    if self._scheduler and not isinstance(error, Error):
                        time.sleep(1)  # a scheduler that is going down may still answer for a moment
                        self._worker_count()
                        raise WorkersLost(
                            f"a Dask worker failed; has it this release of pulp-sim? {error!r}"
                        ) from None
                    raise
                deaths, _, _ = 0, ahead.popleft(), futures.popleft()
                yield result
        finally:
            # Python 3.11's own pool crashes if a worker dies while a cancelled task is pending.
            if self._scheduler:
                for future in futures:
                    future.cancel()

    def _result(self, future: Future[T]) -> T:
        """Dask would wait for ever for new workers to join."""
        last_seen = time.monotonic()
        while self._scheduler and not concurrent.futures.wait([future], _POLL_SECONDS).done:
            if self._worker_count():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > _CONNECT_SECONDS:
                raise WorkersLost(f"the Dask cluster at {self._scheduler} has lost all its workers")
        return future.result()

    def _worker_count(self) -> int:
        client = self._client
        with contextlib.suppress(Exception):  # a connection can break in many ways
            if client.status == "running":
                return len(client.sync(client.scheduler.ncores, callback_timeout=_CONNECT_SECONDS))
        raise WorkersLost(f"lost the connection to the Dask scheduler at {self._scheduler}")


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """An interrupt inside submit() can leave one of the pool's locks held, and its shutdown then hangs."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, _INTERRUPTS)
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _disconnect(client: Any) -> None:
    with contextlib.suppress(Exception):
        client.close(timeout=2)


def _become_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    for number in signal.SIGTERM, signal.SIGHUP:
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _INTERRUPTS)  # it was forked inside submit()

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
