"""Builds and loads the translated code of one machine. Later runs of the program find it in the cache."""

import functools
import pickle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pulp_sim.build import host
from pulp_sim.sim.machine.translation.setting import Setting
from pulp_sim.support import cache


class Translation(NamedTuple):
    """What has been translated so far. A later library replaces regions of the earlier ones."""

    positions: frozenset[int] = frozenset()
    hasty: frozenset[int] = frozenset()  # those of them whose code was written to compile quickly
    libraries: tuple[str, ...] = ()  # their keys in the cache


class Translator:
    def __init__(self, state: Any, decoded: np.ndarray, code: bytes, isa: str, setting: Setting) -> None:
        self._state, self._decoded, self._isa, self._setting = state, decoded, isa, setting
        plans = host.library_key() if setting.timing >= 0 else ""
        program = code, isa, decoded["object"].tobytes()
        self._key = cache.key("translation", host.generated_key(), plans, _version(), *program, setting)
        self._regions = np.zeros(len(decoded), np.uintp)
        state.regions = host.ffi().cast("Region *", self._regions.ctypes.data)
        self._installed, self._loaded = Translation(), dict[str, Any]()

    def load_cached(self) -> None:
        found: Translation = pickle.loads(stored) if (stored := cache.load(self._key)) else Translation()
        if all(key in self._loaded or cache.load(key) for key in found.libraries):
            self._install(found)

    def _install(self, translation: Translation) -> None:
        for key in translation.libraries:
            if key not in self._loaded:
                self._loaded[key] = host.open_cached(key)
                self._loaded[key].install_regions(self._state)
        self._installed = max(self._installed, translation, key=lambda each: len(each.libraries))

    def translate(self, *, everything: bool) -> None:
        """Translate what has become hot since the last time. Raises Error if that cannot be built."""
        from pulp_sim.sim.machine.translation.library import sources_for

        with cache.locked(self._key):  # workers that fuzz one kernel wait for the first to build it
            self.load_cached()
            old = self._installed
            translation, libraries = sources_for(self._decoded, self._isa, self._setting, old, everything)
            self._decoded["heat"] = 0
            if libraries:
                keys = [cache.key(self._key, *each.files) for each in libraries]
                for key, each in zip(keys, libraries, strict=True):
                    cache.store(key, host.generated_library(each.files, in_haste=each.in_haste))
                translation = translation._replace(libraries=(*old.libraries, *keys))
                cache.store(self._key, pickle.dumps(translation))
                self._install(translation)


@functools.cache
def _version() -> str:
    return cache.key(*(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
