"""The `cluster` fixture, and options that run a suite on another compiler, engine or number of cores."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from pulp_sim.isa.sets import SETS
from pulp_sim.model.engine import ENGINES


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("pulp-sim")
    group.addoption("--pulp-cc", default="clang", help="the compiler: clang, gcc, a name or a path")
    group.addoption("--pulp-cflags", default="-O3 -ffast-math", help="its flags")
    group.addoption("--pulp-isa", choices=list(SETS), help="the instruction set")
    group.addoption("--pulp-cores", type=int, default=8, help="cores of the cluster, 1 to 16")
    group.addoption("--pulp-engine", choices=ENGINES, default="auto", help="what runs the code")


@pytest.fixture
def pulp_engine(request: pytest.FixtureRequest) -> str:
    return str(request.config.getoption("--pulp-engine"))


@pytest.fixture
def pulp_cores(request: pytest.FixtureRequest) -> int:
    return int(request.config.getoption("--pulp-cores"))


@pytest.fixture
def pulp_build(request: pytest.FixtureRequest) -> Callable[..., Any]:
    """Makes a Build with the suite's compiler and flags. Paths are relative to the test's file."""
    from pulp_sim.build.sources import Build

    def make(*sources: str | Path, include: tuple[str | Path, ...] = (), **options: Any) -> Build:
        chosen = {name: request.config.getoption(f"--pulp-{name}") for name in ("cc", "cflags", "isa")}
        folders = [include] if isinstance(include, str | Path) else include
        here = request.path.parent
        return Build([here / s for s in sources], include=[here / f for f in folders], **(chosen | options))

    return make


@pytest.fixture
def cluster(
    pulp_build: Callable[..., Any], pulp_cores: int, pulp_engine: str
) -> Iterator[Callable[..., Any]]:
    """`cluster("kernel.c")` is a Cluster for those sources, with the keywords of Build and Cluster."""
    from pulp_sim.sim.cluster import Cluster

    made: list[Cluster] = []

    def make(*sources: str | Path, **options: Any) -> Cluster:
        for_build = {
            name: options.pop(name)
            for name in ("cc", "cflags", "isa", "include", "define")
            if name in options
        }
        options.setdefault("cores", None if "target" in options else pulp_cores)
        options.setdefault("engine", pulp_engine)
        made.append(Cluster(pulp_build(*sources, **for_build), **options))
        return made[-1]

    yield make
    for each in made:
        each.close()
