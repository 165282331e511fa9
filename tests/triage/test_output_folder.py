"""A reduction never destroys a file of the user's."""

import os

import pytest

from pulp_sim.support.errors import Error
from pulp_sim.triage.reduce.output_folder import NAMES, OutputFolder


@pytest.mark.parametrize(("source", "cause"), [("reduced.c", "one of the inputs"), ("a.c", "README.md")])
def test_the_command_refuses_before_it_compiles(cli, write, source, cause):
    files = [write(source, "this is not C"), write("README.md", "this is not C")]
    assert cause in cli.error("triage", source, "--reduce", "-o", ".")
    assert [path.read_text() for path in files] == ["this is not C"] * 2


@pytest.mark.parametrize("name", NAMES)
def test_only_our_own_unedited_files_are_replaced(tmp_path, name):
    OutputFolder(tmp_path / "new").write(name, b"first")
    folder = OutputFolder(tmp_path / "new")
    path = folder.write(name, b"second")
    assert path.read_bytes() == b"second"
    path.write_bytes(b"the user's notes")
    for attempt in (lambda: OutputFolder(tmp_path / "new"), lambda: folder.write(name, b"third")):
        with pytest.raises(Error, match=f"would overwrite .*{name}"):
            attempt()
    assert path.read_bytes() == b"the user's notes"


def test_an_earlier_reduction_is_kept_when_it_is_the_input(tmp_path):
    (tmp_path / "link.c").symlink_to(OutputFolder(tmp_path).write("reduced.c", b"int x;"))
    with pytest.raises(Error, match="one of the inputs"):
        OutputFolder(tmp_path, [str(tmp_path / "link.c")])


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to("nowhere")])
def test_what_is_not_a_plain_file_is_kept(tmp_path, make):
    make(tmp_path / "bad.s")
    with pytest.raises(Error, match="would overwrite"):
        OutputFolder(tmp_path)


@pytest.mark.parametrize("output", ["a.c", "a.c/below"])
def test_the_output_must_be_a_folder(write, tmp_path, output):
    write("a.c", "")
    with pytest.raises(Error, match=r"a\.c is not one"):
        OutputFolder(tmp_path / output)
