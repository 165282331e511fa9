"""The training example, in a short form."""

import re
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

from pulp_sim.support.files import KERNELS

TRAIN = ROOT / "examples" / "training" / "train.py"


def train(folder, *args):
    return subprocess.run([sys.executable, TRAIN, *args], cwd=folder, capture_output=True, text=True)


@pytest.mark.slow
def test_it_learns_as_numpy_does(tmp_path):
    done = train(tmp_path, "--steps", "800")
    assert done.returncode == 0, done.stderr

    rows = [tuple(map(float, row)) for row in re.findall(r"^ +\d+ +([\d.]+) +([\d.]+)$", done.stdout, re.M)]
    cluster, numpy = zip(*rows, strict=True)
    assert len(rows) == 10
    assert cluster == pytest.approx(numpy, rel=0.02)
    assert cluster[-1] < cluster[0] / 3
    assert float(re.search(r"cluster: ([\d.]+)% of 360 held-out", done.stdout)[1]) > 75
    assert (tmp_path / "loss.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("file", "right", "wrong", "tensor"),
    [
        ("elementwise/relu.c", "fmaxf(pinned(x[i]), 0)", "x[i]", "relu1"),
        ("sliding/weight_grad.c", "ring] * x[u]", "ring] * x[0]", "d_depthwise_w"),
        ("elementwise/sgd.c", "w[i] - rate", "w[i] + rate", "new_conv_w"),
    ],
)
@pytest.mark.slow
def test_it_names_the_first_tensor_that_a_planted_fault_spoils(tmp_path, file, right, wrong, tensor):
    kernels = shutil.copytree(KERNELS, tmp_path / "kernels")
    source = (kernels / file).read_text()
    assert source.count(right) == 1
    (kernels / file).write_text(source.replace(right, wrong))

    done = train(tmp_path, "--steps", "3", "--kernels", kernels)
    assert done.returncode == 1
    assert done.stderr.startswith(f"diverged in step 1: {tensor}["), done.stderr
