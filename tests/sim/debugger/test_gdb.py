"""The debugger's stub, with the real GDB and with clients that misbehave."""

import re
import socket
import subprocess

import pytest
from conftest import DATA, DEPTHWISE, need_program

APP = """#include "app.h"
PI_L1 volatile int mailbox;
PI_L1 float row[8];
static volatile int width = 9;

__attribute__((noinline)) static void worker(void *arg)
{
    if (pi_core_id() == 5)
        mailbox = 42;
    pi_cl_team_barrier();
}

static void cluster_main(void *arg)
{
    pi_cl_team_fork(8, worker, NULL);
    for (int i = 0; i < width; i++)
        row[i] = i;
    printf("the end\\n");
}
"""


def start(cli, *words):
    process = cli.start(*words, "--gdb", 0)
    line = next(line for line in process.stderr if "waiting for GDB" in line)
    return process, int(re.search(r":(\d+):", line)[1])


def debug(cli, words, *commands):
    need_program("gdb-multiarch")
    process, port = start(cli, *words)
    script = [word for command in (f"target remote 127.0.0.1:{port}", *commands) for word in ("-ex", command)]
    gdb = subprocess.run(
        ["gdb-multiarch", "-nx", "-batch", ".pulp-sim/gdb.elf", *script],
        cwd=cli.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=200,
    )  # fmt: skip
    printed = "".join(process.communicate(timeout=200))
    assert "Traceback" not in printed, printed
    return gdb.stdout, printed, process.returncode


def assert_in_order(text, *patterns):
    assert re.search(".*".join(patterns), text, re.DOTALL), text


@pytest.fixture
def app(write):
    return ["run", write("app.c", APP), "-I", DATA / "apps"]


@pytest.mark.parametrize("isa", ["rv32imfc", "xgap9", pytest.param("xpulpv2", marks=pytest.mark.slow)])
def test_break_watch_and_stop_at_a_finding(cli, app, isa):
    session, printed, status = debug(
        cli, [*app, "--isa", isa, "--cflags=-O1"],
        "break worker", "continue", "info threads", "delete", "watch mailbox", "continue", "delete",
        "continue", "backtrace", "x/i $pc", "print row[7]", "continue",
    )  # fmt: skip
    assert_in_order(
        session,
        r'"core 0" hit Breakpoint 1, worker',
        r'"core 7"',
        r'"core 5" hit Hardware watchpoint 2: mailbox\s+Old value = 0\s+New value = 42',
        r"FAIL  write past the end of row",
        r'"core 0" received signal SIGSEGV',
        r"#0 [^\n]*cluster_main [^\n]*app.c:17",
        r"\$1 = 7",
        r"exited with code 01",
    )
    assert ("the end" in printed, status) == (True, 1)


def test_stepping_and_changing_the_program(cli, app):
    session, _, status = debug(
        cli, [*app, "--cflags=-O0"],
        "break app.c:15", "continue", "next", "print mailbox", "set var width = 3",
        "next", "next", "next", "print i",
        "set $fa5 = 2.5", "print $fa5", "stepi", "x/wx 0x30000000", "continue",
    )  # fmt: skip
    assert_in_order(
        session,
        r"\n16\t",
        r"\$1 = 42",
        r"\n17\t",
        r"\$2 = 1",
        r"\$3 = 2.5",
        "Cannot access",
        "exited normally",
    )
    assert status == 0


@pytest.mark.parametrize(
    ("defect", "words"),
    [(1, "read past the end of x"), (4, "uninitialised"), (3, "wrong-value")],
)
@pytest.mark.slow
def test_a_replayed_case_stops_at_its_finding(cli, defect, words):
    (finding,) = cli.json("check", "depthwise", "--kernels", DEPTHWISE, f"-DDEFECT={defect}", status=1)[
        "findings"
    ]
    session, _, status = debug(cli, ["replay", finding["replay"]], "continue", "backtrace", "detach")
    assert_in_order(session, words, "received signal", rf"#0 [^\n]*{finding['function']} [^\n]*depthwise.c")
    assert status == 1


def packet(text):
    return b"$%s#%02x" % (text, sum(text) % 256)


@pytest.mark.parametrize(
    "sent", [b"", b"GET / HTTP/1.1\r\n\r\n", packet(b"mzz,4"), b"$" + b"m" * 99_999, packet(b"c")]
)
@pytest.mark.slow
def test_a_client_that_leaves_or_sends_rubbish(cli, app, sent):
    process, port = start(cli, *app)
    with socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(sent)
    printed, errors = process.communicate(timeout=200)
    assert (printed, process.returncode) == ("the end\n", 1)
    assert "disconnected" in errors
    assert "Traceback" not in errors


def test_ctrl_c_stops_an_endless_loop_and_kill_ends_it(cli):
    process, port = start(cli, "run", DATA / "apps" / "fault_endless_loop.c", "--max-instructions", 1 << 50)
    with socket.create_connection(("127.0.0.1", port)) as client, client.makefile("rb") as replies:
        client.sendall(packet(b"c"))
        assert replies.read(1) == b"+"
        client.sendall(b"\x03")
        assert replies.read(4) == b"$T02"
        client.sendall(b"+" + packet(b"k"))
        process.communicate(timeout=200)
    assert process.returncode == 130


def test_a_port_that_is_taken_is_named(cli, app):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen" in cli.error(*app, "--gdb", taken.getsockname()[1])
