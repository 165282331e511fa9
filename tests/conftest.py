import gc
import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["pytester"]

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
DEPTHWISE = ROOT / "examples" / "user_kernel" / "depthwise.c"
COMMAND = [sys.executable, "-m", "pulp_sim"]

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


@pytest.fixture(autouse=True)
def nothing_is_trusted(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config", numbered=True)))


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the sweeps and the other long tests")


def pytest_collection_modifyitems(config, items):
    slow = [item for item in items if item.get_closest_marker("slow")]
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]


def need(what, present):
    """Optional programs may be missing on a contributor's machine, but not in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need_program(name):
    need(name, shutil.which(name))


@pytest.fixture
def torch():
    need("torch", importlib.util.find_spec("torch"))
    return importlib.import_module("torch")


@pytest.fixture
def gcc():
    need_program("riscv64-unknown-elf-gcc")
    return "gcc"


@pytest.fixture
def faulty_gcc(gcc):
    from pulp_sim.build.compiler import find_compiler

    need("GCC 12.2, which has these faults", find_compiler(gcc).version == "12.2.0")


@pytest.fixture(params=["clang", "gcc"])
def cc(request):
    return request.getfixturevalue("gcc") if request.param == "gcc" else "clang"


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def closed_emulators(monkeypatch):
    """The emulators that have been closed, with the garbage collector off."""
    from pulp_sim.sim.run.emulator import Emulator

    def close(emulator, real=Emulator.close):
        closed.append(emulator)
        real(emulator)

    closed = []
    monkeypatch.setattr(Emulator, "close", close)
    gc.disable()
    yield closed
    gc.enable()


def as_in_a_terminal():
    """Tests that were started in the background, or by nohup, inherit an ignored signal."""
    for number in signal.SIGINT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


class Cli:
    """The command, as a user runs it, in an empty folder."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *args, status=0, env=None, **options):
        done = subprocess.run(
            [*COMMAND, *map(str, args)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            **options,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *args, **options):
        return json.loads(self(*args, "--json", **options).stdout)

    def error(self, *args, **options):
        return self(*args, status=2, **options).stderr

    def start(self, *args, env=None, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [*COMMAND, *map(str, args)]
        options["preexec_fn"] = as_in_a_terminal
        return subprocess.Popen(command, cwd=self.folder, env=os.environ | (env or {}), **pipes, **options)


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


def wait_until(condition):
    """The first true value of `condition()`. The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + 300
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def children_of(process):
    assert process.poll() is None
    return list(map(int, Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()))
