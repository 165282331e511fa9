"""Run, check, fuzz and time PULP kernels on an emulated cluster.

The names below are the whole public API; docs/python.md describes them. They are imported on first use, so
that `pulp-sim --help` and pytest's start do not wait for numpy.
"""

import importlib
from typing import Any

__version__ = "0.1.0"

_MODULES = {
    "model.arguments": ("Call", "In", "InOut", "Out", "Scratch", "Struct"),
    "build.sources": ("Build",),
    "testing.check": ("check_kernel",),
    "sim.cluster": ("Cluster",),
    "model.result": ("Failure", "Result"),
    "support.errors": ("BuildError", "DoesNotFit", "Error", "Unsupported"),
    "model.finding": ("Finding",),
    "fuzz.campaign": ("fuzz_kernel",),
    "golden.vectors": ("Golden",),
    "testing.kernel": ("Kernel",),
    "ops.op": ("Op", "Step"),
    "ops.param": ("Param",),
    "model.summary": ("Summary",),
    "model.target": ("Target",),
}
__all__ = sorted(name for names in _MODULES.values() for name in names)


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
