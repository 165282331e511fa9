"""Whether this machine can do what pulp-sim offers."""

import importlib.util
import shutil
from collections.abc import Iterator
from typing import NamedTuple

from pulp_sim.build.compiler import INSTALL_GCC, all_compilers
from pulp_sim.build.sources import Build
from pulp_sim.cases.plan import carry_out
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.check.planning import plan
from pulp_sim.kernels.kernel import Kernel
from pulp_sim.model.engine import UNICORN
from pulp_sim.model.target import Target
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.support import cache
from pulp_sim.support.errors import Error

_PROGRAMS = {"make": "for SDK Makefiles", "cvise": "for a better triage --reduce"}
_EXTRAS = {"matplotlib": ("plot", "bench --plot"), "distributed": ("dask", "fuzz --scheduler")}


class Diagnosis(NamedTuple):
    subject: str
    status: str  # "ok", "absent" for something optional, or "broken"
    detail: str


def examine() -> Iterator[Diagnosis]:
    try:
        yield Diagnosis("cache", "ok", str(cache.directory()))
    except Error as error:
        yield Diagnosis("cache", "broken", str(error))
        return
    compilers = all_compilers()
    for name in dict.fromkeys(["clang", *(compiler.name for compiler in compilers)]):
        yield _try(name)
    if not any(compiler.family == "gcc" for compiler in compilers):
        yield Diagnosis("gcc", "absent", f"triage needs a second compiler family; {INSTALL_GCC}")
    for program, purpose in _PROGRAMS.items():
        path = shutil.which(program)
        yield Diagnosis(program, "ok" if path else "absent", path or f"{purpose}: apt install {program}")
    for module, (extra, purpose) in _EXTRAS.items():
        found = importlib.util.find_spec(module)
        yield Diagnosis(
            module,
            "ok" if found else "absent",
            f"for {purpose}" + f": install the extra [{extra}]" * (not found),
        )


def _try(cc: str) -> Diagnosis:
    try:
        build = Build(cc=cc)
        runner = CaseRunner(Kernel("relu", build), Target(), Observing(checks=True), engine=UNICORN)
        summary = carry_out(runner, plan(runner, {"n": 9}, None, 0)).unless_cut_short()
    except Error as error:
        return Diagnosis(cc, "broken", str(error))
    if not summary.ok:
        return Diagnosis(
            cc, "broken", f"{build.compiler} builds a kernel that fails: {summary.findings[0].message}"
        )
    return Diagnosis(cc, "ok", f"{build.compiler} builds a kernel for {build.isa} that runs and passes")
