"""However a run ends, its status is true, its findings are kept, and it leaves no process behind."""

import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import COMMAND, DEPTHWISE, children_of, wait_until

FAILING = ["fuzz", "depthwise", "--kernels", DEPTHWISE, "-DDEFECT=4", "--seconds", 3000, "--json"]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def is_python(pid):
    return os.path.realpath(f"/proc/{pid}/exe") == os.path.realpath(COMMAND[0])


def processor_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.slow
def test_a_signal_keeps_the_findings_and_stops_the_workers(cli, number):
    cli("check", "depthwise", "c=1", *FAILING[2:5], status=1)
    with cli.start(*FAILING, "--jobs", 2, "--junit", "out.xml") as process:
        workers = wait_until(lambda: len(found := children_of(process)) == 2 and found)
        wait_until(lambda: processor_seconds(workers[0]) > 1)
        process.send_signal(number)
        process.send_signal(number)
        report = json.loads(process.communicate(timeout=100)[0])
    assert (process.returncode, report["interrupted"], report["findings"][0]["buffer"]) == (1, True, "dw")
    assert "<failure" in (cli.folder / "out.xml").read_text()
    assert not any(map(is_running, workers))


@pytest.mark.slow
def test_a_signal_stops_the_workers_of_check(cli):
    cli("check", "relu")
    with cli.start("check") as process:
        workers = wait_until(lambda: [pid for pid in children_of(process) if is_python(pid)])
        process.terminate()
        assert "Traceback" not in process.communicate(timeout=100)[1]
    assert process.returncode == 143
    wait_until(lambda: not any(map(is_running, workers)))


@pytest.mark.slow
def test_a_signal_while_the_workers_are_forked_is_not_lost(cli, write):
    hook = write(
        "site/sitecustomize.py",
        "import os, signal\n"
        "os.register_at_fork(after_in_parent=lambda: os.kill(os.getpid(), signal.SIGTERM))",
    )
    command = ["fuzz", "relu", "--seconds", 30, "--jobs", 2]
    assert cli.json(*command, status=143, env={"PYTHONPATH": str(hook.parent)}, timeout=100)["interrupted"]


SIGNAL_IN_A_FINALISER = """
import signal, sys, time, weakref
from pulp_sim.cli.signals import interrupted_status, treat_as_ctrl_c
treat_as_ctrl_c()
try:
    weakref.finalize(set(), signal.raise_signal, signal.SIGTERM)
    time.sleep(30)
except KeyboardInterrupt:
    sys.exit(interrupted_status())
"""


def test_a_signal_in_a_finaliser_is_not_lost():
    done = subprocess.run([COMMAND[0], "-c", SIGNAL_IN_A_FINALISER], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (143, "")


@pytest.mark.parametrize(("index", "status"), [(0, 143), (4, 1)])
def test_sigterm_in_an_app(cli, write, index, status):
    text = f'#include "pmsis.h"\nvolatile int a[4], i = {index};\n'
    text += 'int main(void) { a[i] = 1; puts("up"); for (;;); }'
    with cli.start("run", write("a.c", text), "--max-instructions", 1 << 60) as process:
        process.stdout.readline()
        process.terminate()
        errors = process.communicate(timeout=100)[1]
    assert (process.returncode, "write past the end of a" in errors) == (status, status == 1)


def test_sigterm_stops_the_compiler(cli, write):
    script = '#!/bin/sh\ncase "$1" in -dumpmachine) echo riscv32;; -dump*|-print*|--version) echo 1;;'
    (slow := write("slow-gcc", script + f" *) echo $$ > {cli.folder}/pid; exec sleep 600;; esac")).chmod(
        0o755
    )
    with cli.start("run", write("a.c", ""), "--cc", slow) as process:
        pid = wait_until(lambda: (cli.folder / "pid").exists() and (cli.folder / "pid").read_text().strip())
        process.terminate()
        assert process.wait(100) == 143
    assert not is_running(pid)


def status_and_errors(arguments, **options):
    done = subprocess.run([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True, **options)
    assert "Traceback" not in done.stderr
    assert "Exception ignored" not in done.stderr
    return done.returncode, done.stderr


@pytest.mark.parametrize("arguments", ["--help", "list", "check relu n=3", "check relu n=3 --json"])
def test_a_closed_pipe_is_not_a_finding(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    status, errors = status_and_errors(arguments.split(), stdout=writer)
    os.close(writer)
    assert (status, "output was closed" in errors) == (2, True)


def test_json_to_a_full_disk(tmp_path):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))

    with (tmp_path / "out.json").open("w") as file:
        status, errors = status_and_errors(["list", "--json"], stdout=file, preexec_fn=fill_the_disk)
    assert (status, "too large" in errors) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("lost", ["workers", "scheduler"])
def test_a_dask_campaign_that_loses_its_cluster(cli, lost):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": cli.folder}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
        cli.start(*FAILING, "--scheduler", cluster.scheduler_address) as process,
    ):
        wait_until(lambda: cluster.scheduler.n_tasks > 12)
        cluster.scale(0) if lost == "workers" else cluster.close()
        output, errors = process.communicate(timeout=200)
    assert "Traceback" not in errors
    assert "lost" in errors
    assert (process.returncode, json.loads(output)["findings"][0]["buffer"]) == (1, "dw")
