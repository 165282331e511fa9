"""Each access is checked against the object that its pointer came from."""
# ruff: noqa: E501 (a line of C is easier to read whole)

import os
import random

import numpy as np
import pytest
from pointer_programs import program

from pulp_sim import Build, Cluster, InOut

FAST = "-O3 -ffast-math"


def check_program(write, seed, functions, **build):
    text, made = program(seed, functions)
    rng = random.Random(seed)
    with Cluster(Build(write(f"{seed}.c", text), **build)) as cluster:
        for name, length, line in made:

            def findings(index, name=name, length=length):
                arrays = InOut(np.zeros(length, np.int32)), InOut(np.zeros(8, np.int32))
                return cluster.call(name, index, *arrays, raises=False).findings

            assert not findings(0) + findings(length - 1), (seed, name)
            # From the next element, over every red zone and into other objects, to beyond the memory.
            for distance in 0, *(rng.randrange(1 << bits) for bits in (6, 10, 12, 14, 16, 24)):
                is_before = rng.random() < 0.3
                found = findings(-1 - distance if is_before else length + distance)
                assert [(f.kind, f.line) for f in found] == [("out-of-bounds", line)], (seed, name, distance)
                assert ("before the start of" if is_before else "past the end of") in found[0].message


@pytest.mark.parametrize("seed", range(int(os.environ.get("S0", 0)), int(os.environ.get("S1", 1))))
@pytest.mark.parametrize(
    ("engine", "isa", "cflags"),
    [
        ("unicorn", "rv32imfc", FAST),
        ("interpreter", "xgap9", "-O2"),
        ("interpreter", "rv32imfc", "-O0"),
        ("translator", "xgap9", FAST),
    ],
)
def test_an_overrun_of_any_distance_is_found_on_its_line(write, monkeypatch, cc, engine, isa, cflags, seed):
    monkeypatch.setenv("PULP_SIM_ENGINE", engine)
    check_program(write, f"{cc}-{isa}-{engine}{seed}", 10, cc=cc, isa=isa, cflags=cflags)
