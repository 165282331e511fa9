#!/usr/bin/env python3
"""Measures how many small wrong edits to the built-in kernels `fuzz` catches.

Each edit is made in a copy of c_kernels/, and gets the default campaign of every operator that uses the file.
An edit that does not compile, or that gives the same machine code, is not counted. The survivors that change
no result are listed, each with the reason, in harmless_edits.toml.
"""

import argparse
import contextlib
import functools
import math
import os
import random
import re
import shutil
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from pulp_sim import Build, BuildError, Finding, Kernel, Summary, Target
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.elf.program import Program
from pulp_sim.fuzz.campaign import DEFAULT_CASES, space_of
from pulp_sim.fuzz.search import Search
from pulp_sim.model.case import Case
from pulp_sim.ops.registry import all_ops
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.support.files import KERNELS

HARMLESS = Path(__file__).with_name("harmless_edits.toml")
SWAPS = [(" < ", " <= "), (" > ", " >= "), (" + ", " - "), (" && ", " || "), (" == ", " != "), (" / ", " % ")]
TWINS = [
    ("h", "w"),
    ("kh", "kw"),
    ("ho", "wo"),
    ("sh", "sw"),
    ("top", "left"),
    ("cin", "cout"),
    ("min", "max"),
]
REWRITES = [
    *((re.escape(old), new) for pair in SWAPS for old, new in (pair, pair[::-1])),
    *((rf"\b{old}\b", new) for pair in TWINS for old, new in (pair, pair[::-1])),
    (r" \+= ", " = "),
    (r" \* ", " + "),
    (r" [-+] 1\b", ""),
    (r"(?<![\w.])0(?=[;,)\]])", "1"),
    (r"\b0\.0f", "0.5f"),
    (r"\w*(barrier|wait)\w*\(.*\);", ";"),
]
# The second is for edits to code that only the 16-bit kernels run.
BUILDS = [("rv32imfc", "float32"), ("xgap9", "bfloat16")]


class Edit(NamedTuple):
    file: str
    number: int
    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.file}: {self.after.strip()}"


def edits() -> Iterator[Edit]:
    for path in sorted(KERNELS.rglob("*.[ch]")):
        text = path.read_text()
        code = re.sub(r"(?s:/\*.*?\*/)|#.*", lambda comment: re.sub(".", " ", comment[0]), text)
        for number, (line, bare) in enumerate(zip(text.splitlines(), code.splitlines(), strict=True)):
            for pattern, new in REWRITES:
                for at in re.finditer(pattern, bare):
                    after = line[: at.start()] + new + line[at.end() :]
                    yield Edit(str(path.relative_to(KERNELS)), number, line, after)


@functools.cache
def users_of(file: str) -> list[str]:
    """The operators that are built from the file, or that may include it."""
    users = []
    for name in all_ops():
        read = {Path(source) for source in Kernel(name).build.sources}
        for _ in range(3):  # headers include headers
            names = (name for path in list(read) for name in re.findall(r'#include "(.*)"', path.read_text()))
            read |= {path for header in names for path in KERNELS.rglob(Path(header).name)}
        users += [name] * (KERNELS / file in read)
    return users


class EditedKernel(Kernel):
    """It stays the built-in kernel, so that all of its variants are drawn. Any build of it has the edit."""

    def __init__(self, op: str, folder: Path, isa: str) -> None:
        self.folder = folder
        super().__init__(op, Build(isa=isa))

    @functools.cached_property
    def build(self) -> Build:
        sources = Kernel(self.op).build.sources
        return self.given_build.with_sources(
            [self.folder / Path(each).relative_to(KERNELS) for each in sources]
        )


def runner_of(op: str, folder: Path, isa: str) -> CaseRunner:
    return CaseRunner(EditedKernel(op, folder, isa), Target(), Observing(), plain=True)


def machine_code(runner: CaseRunner, dtype: str) -> object:
    build, cores = runner.kernel.build_for(dtype), runner.target.cores
    functions = [name for built in build.objects(cores) for name in built.functions]
    image = Program(build.link(cores, functions)).image
    return image.code, image.data


@functools.cache
def unedited_code(op: str, isa: str, dtype: str) -> object:
    return machine_code(runner_of(op, KERNELS, isa), dtype)


class FoundError(Exception):
    pass


class FirstFinding:
    """Takes the gate's place, which sees each case."""

    def see(self, case: Case, findings: Sequence[Finding]) -> None:
        if findings:
            raise FoundError(findings[0].kind)

    def link_for(self, cases: Sequence[Case]) -> None:
        pass

    def judged(self, summary: Summary) -> Summary:
        return summary


def campaign(runner: CaseRunner, dtype: str) -> str | None:
    """The kind of the first finding. The campaign is that of a user's sources, with the plain build."""
    space = space_of(runner, {"dtype": dtype} if dtype != "float32" else {}, None, seed=0)
    try:
        Search(runner, space, FirstFinding()).run(DEFAULT_CASES, math.inf, None, lambda part, label: None)
    except FoundError as found:
        return str(found)
    return None


@contextlib.contextmanager
def kernels_with(edit: Edit, scratch: Path) -> Iterator[Path]:
    """Each worker keeps one copy, so that the files which an edit does not touch are found in the cache."""
    if not (folder := scratch / str(os.getpid())).exists():
        shutil.copytree(KERNELS, folder)
    lines = (KERNELS / edit.file).read_text().splitlines(keepends=True)
    lines[edit.number] = edit.after + "\n"
    (folder / edit.file).write_text("".join(lines))
    try:
        yield folder
    finally:
        shutil.copy(KERNELS / edit.file, folder / edit.file)


def outcome(scratch: Path, edit: Edit) -> str | None:
    """The kind of the first finding, "survived", or None if the edit does not count."""
    changed = False
    with kernels_with(edit, scratch) as folder, contextlib.suppress(BuildError):
        for isa, dtype in BUILDS:
            for op in users_of(edit.file):
                runner = runner_of(op, folder, isa)
                if machine_code(runner, dtype) != unedited_code(op, isa, dtype):
                    changed = True
                    if kind := campaign(runner, dtype):
                        return kind
        if changed:
            return "survived"
    return None


def main(count: int, seed: int, jobs: int) -> None:
    harmless = tomllib.loads(HARMLESS.read_text())
    order = sorted(edits(), key=lambda edit: random.Random(f"{seed} {edit}").random())
    caught, excused, missed = 0, 0, 0
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(jobs) as pool:
        results = pool.map(functools.partial(outcome, Path(scratch)), order)
        for edit, result in zip(order, results, strict=True):
            if result == "survived" and str(edit) in harmless:
                excused += 1
            elif result == "survived":
                missed += 1
                print(f"survived  {edit}\n  line {edit.number + 1} was {edit.before.strip()}", flush=True)
            elif result:
                caught += 1
            if caught + excused + missed == count:
                break
        pool.shutdown(cancel_futures=True)
    print(f"{caught} caught, {missed} missed, {excused} harmless: {caught / (caught + missed):.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=250)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2)
    main(**vars(parser.parse_args()))
