import os

from pulp_sim.support import cache


def test_the_cache_stays_near_its_limit_and_keeps_what_was_used_last(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "directory", lambda: tmp_path)
    monkeypatch.setattr(cache, "SIZE_LIMIT", 4 << 20)
    names = [cache.key(number) for number in range(400)]
    for age, name in enumerate(names):
        cache.store(name, bytes(30_000))
        os.utime(cache.path_of(name), (age, age))
    assert sum(path.stat().st_size for path in cache.path_of("").iterdir()) * 0.8 <= 4 << 20
    assert all(map(cache.load, names[-100:]))
