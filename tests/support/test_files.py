"""An output never destroys a source, and a link, pipe or device stays what it is."""

import os
import stat

import pytest

MAIN = "int main(void) { return 0; }"
GOLDEN = ["golden", "relu", "n=2", "-o"]


@pytest.mark.parametrize(
    "command",
    [
        "build m.c -o m.c",
        "build m.c -o link",
        "build m.c -o other.c",
        "build m.c -o table.inc",
        "run m.c --timeline m.c",
        "check relu --junit other.c",
        "golden relu n=2 --inputs in.npz -o ./in.npz",
    ],
)
def test_an_output_that_is_an_input_is_refused(cli, write, tmp_path, command):
    files = {
        "m.c": f'#include "table.inc"\n{MAIN}',
        "other.c": "int x;",
        "table.inc": "int y;",
        "in.npz": "data",
    }
    for name, text in files.items():
        write(name, text)
    (tmp_path / "link").symlink_to("m.c")
    assert "would overwrite" in cli.error(*command.split())
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_a_link_is_followed_and_the_mode_is_kept(cli, write, tmp_path):
    (real := write("store/g.npz", "old")).chmod(0o600)
    (link := tmp_path / "g.npz").symlink_to(real)
    cli(*GOLDEN, link)
    assert (link.is_symlink(), real.read_bytes()[:2], stat.S_IMODE(real.stat().st_mode)) == (
        True,
        b"PK",
        0o600,
    )


def test_a_loop_of_links_is_an_error(cli, tmp_path):
    (link := tmp_path / "g.npz").symlink_to("g.npz")
    assert "symbolic links" in cli.error(*GOLDEN, link)
    assert link.is_symlink()


def test_a_pipe_gets_the_content(cli, tmp_path):
    os.mkfifo(pipe := tmp_path / "g.npz")
    assert "nothing reads from it" in cli.error(*GOLDEN, pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        cli(*GOLDEN, pipe)
        cli(*GOLDEN, "plain.npz")
        assert reader.read() == (tmp_path / "plain.npz").read_bytes()
    assert pipe.is_fifo()


def test_a_device_stays_a_device(cli, tmp_path):
    """A pseudo-terminal is a device of the test's own, and needs no privilege."""
    ours, theirs = os.openpty()
    (link := tmp_path / "g.h").symlink_to(os.ttyname(theirs))
    cli(*GOLDEN, link, "--step", "forward")
    assert (link.is_char_device(), os.read(ours, 17)) == (True, b"/* Golden vectors")
    os.close(ours)
    os.close(theirs)
