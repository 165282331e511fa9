"""Train a depthwise-separable CNN on scikit-learn's digits, with every step in C on the emulated cluster.

The same network is also trained in numpy, for comparison. This script needs scikit-learn and matplotlib.
"""

import argparse
import math
import sys
import time
from pathlib import Path

import numpy as np
import reference
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

from pulp_sim import Build, Cluster, Error, Failure, In, Out

HERE = Path(__file__).resolve().parent
HELD_OUT = 360
RATE = 0.02


class Divergence(Exception):
    pass


def digits(random):
    """Returns the shuffled training samples and the held-out samples."""
    data = load_digits()
    images = (data.images[:, None] / 16).astype(np.float32)
    targets = np.eye(reference.CLASSES, dtype=np.float32)[data.target]
    samples = [{"image": images[i], "target": targets[i]} for i in random.permutation(len(images))]
    return samples[HELD_OUT:], samples[:HELD_OUT]


def blob(data, diff=None):
    channels, height, width = (1, 1, *data.shape)[-3:]
    return {"data": data, "diff": diff, "dim": math.prod(data.shape), "C": channels, "H": height, "W": width}


class OnCluster:
    """The network's tensors stay on the cluster, so a step is given only a sample."""

    def __init__(self, cluster, weights):
        self.cluster, self.buffers, self.network = cluster, {}, {}
        for name, start in (reference.ACTIVATIONS | weights).items():
            data = self.buffers[name] = cluster.buffer(start, name=name)
            gradient = self.buffers[f"d_{name}"] = cluster.buffer(data.shape, name=f"d_{name}")
            self.network[name] = blob(data, gradient)

    def read(self, names):
        return {name: self.buffers[name].read() for name in names}

    def run(self, sample, rate=None):
        """Trains if it is given a rate. Checks each tensor against its formula, and returns them by name."""
        before = self.read(reference.WEIGHTS)
        given = {
            "image": blob(In(sample["image"], name="image")),
            "target": In(sample["target"]),
            "loss": Out(1),
        }
        result = self.cluster.call(
            "train_step" if rate else "forward", self.network | given | {"rate": rate or 0}
        )
        after = {f"new_{name}": values for name, values in self.read(reference.WEIGHTS).items()}
        tensors = result.outputs | sample | before | after | {"rate": rate or 0}
        if message := reference.first_divergence(
            reference.TRAIN_STEP if rate else reference.FORWARD, tensors
        ):
            raise Divergence(message)
        return tensors


class InNumpy:
    def __init__(self, weights):
        self.weights = weights

    def run(self, sample, rate=None):
        formulas = reference.TRAIN_STEP if rate else reference.FORWARD
        tensors = reference.evaluate(formulas, sample | self.weights | {"rate": rate or 0})
        self.weights = {name: tensors.get(f"new_{name}", values) for name, values in self.weights.items()}
        return tensors


def accuracy(learner, samples):
    return np.mean([sample["target"][learner.run(sample)["logits"].argmax()] for sample in samples])


def train(learners, samples, steps, random):
    """Trains on one sample in each step, with a rate that falls linearly to zero. Returns the losses."""
    order = np.concatenate([random.permutation(len(samples)) for _ in range(steps // len(samples) + 1)])
    every, losses = max(1, steps // 10), {name: [] for name in learners}
    print(f"{'step':>6}" + "".join(f"{name + ' loss':>14}" for name in learners))
    for step, index in enumerate(order[:steps], 1):
        for name, learner in learners.items():
            try:
                losses[name].append(
                    learner.run(samples[index], RATE * (1 - (step - 1) / steps))["loss"].item()
                )
            except Divergence as divergence:
                sys.exit(f"diverged in step {step}: {divergence}")
        if step % every == 0:
            print(
                f"{step:6}" + "".join(f"{np.mean(each[-every:]):14.4f}" for each in losses.values()),
                flush=True,
            )
    return losses


def plot(losses, path):
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    styles = {"linewidth": 3, "alpha": 0.6}, {"linewidth": 1, "linestyle": "--", "color": "black"}
    for (name, curve), style in zip(losses.items(), styles, strict=True):
        span = max(1, len(curve) // 30)
        means = np.convolve(curve, np.ones(span) / span, "valid")
        axes.plot(np.arange(len(means)) + span, means, label=name, **style)
    axes.set(
        title="Training on digits", xlabel="step", ylabel=f"cross-entropy, mean of the last {span} steps"
    )
    axes.set(xlim=(0, None), ylim=(0, None))
    axes.legend()
    figure.savefig(path, dpi=120)


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=positive, default=3000, help="one sample each (default: %(default)s)")
    parser.add_argument("--plot", type=Path, default="loss.png", help="default: %(default)s")
    parser.add_argument("--kernels", type=Path, default=HERE.parent.parent / "c_kernels", help="their folder")
    parser.add_argument("--cc", default="clang")
    parser.add_argument("--cores", type=positive, default=8)
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def main():
    options, started = parse_arguments(), time.perf_counter()
    random = np.random.default_rng(options.seed)
    samples, held_out = digits(random)
    weights = reference.initial_weights(random)

    build = Build([HERE / "network.c", options.kernels / "**/*.c"], cc=options.cc, include=options.kernels)
    learners = {"cluster": OnCluster(Cluster(build, cores=options.cores), weights), "numpy": InNumpy(weights)}
    losses = train(learners, samples, options.steps, random)
    for name, learner in learners.items():
        print(f"{name}: {accuracy(learner, held_out):.1%} of {len(held_out)} held-out digits are right")
    plot(losses, options.plot)
    print(f"no tensor diverged; wrote {options.plot}; {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(str(failure))
    except Divergence as divergence:
        sys.exit(f"diverged on a held-out digit: {divergence}")
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
