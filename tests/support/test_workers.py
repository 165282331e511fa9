import contextlib
import multiprocessing
import threading
import time

from conftest import wait_until

from pulp_sim.support.workers import Workers


def test_a_worker_may_die_after_its_tasks_were_abandoned(monkeypatch):
    crashes, others = [], set(multiprocessing.active_children())
    monkeypatch.setattr(threading, "excepthook", crashes.append)

    def children():
        return set(multiprocessing.active_children()) - others

    with contextlib.closing(Workers(4, None)) as workers:
        results = workers.map(time.sleep, [(0,)] + [(600,)] * 20)
        next(results)
        results.close()
        children().pop().kill()
        wait_until(lambda: crashes or not children())
    assert crashes == []
