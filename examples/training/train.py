"""Train a depthwise-separable CNN on scikit-learn's digits, with every step in C on the emulated cluster.

The same network is also trained in numpy, for comparison. This script needs scikit-learn and matplotlib.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import reference
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

from pulp_sim import Build, Cluster, Error, Failure, In, InOut, Out

HERE = Path(__file__).resolve().parent
HELD_OUT = 360
RATE = 0.02
CHECKED_STEPS = 5  # the memory and race checkers are slow, and every step makes much the same accesses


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
    return {
        "data": data,
        "diff": diff,
        "dim": int(np.prod(data.shape)),
        "C": channels,
        "H": height,
        "W": width,
    }


def on_cluster(cluster, inputs, *, train):
    """Runs one step on the cluster, checks each tensor against its formula, and returns them by name."""

    def gradient(name, shape):
        return Out(shape, name=f"d_{name}") if train else None

    network = {
        "image": blob(In(inputs["image"], name="image")),
        "target": In(inputs["target"]),
        "loss": Out(1),
        "rate": inputs["rate"],
    }
    for name, shape in reference.ACTIVATIONS.items():
        network[name] = blob(Out(shape, name=name), gradient(name, shape))
    for name, shape in reference.WEIGHTS.items():
        data = InOut(inputs[name], name=f"new_{name}") if train else In(inputs[name], name=name)
        network[name] = blob(data, gradient(name, shape))

    tensors = inputs | cluster.call("train_step" if train else "forward", network).outputs
    if message := reference.first_divergence(reference.TRAIN_STEP if train else reference.FORWARD, tensors):
        raise Divergence(message)
    return tensors


def in_numpy(inputs, *, train):
    return reference.evaluate(reference.TRAIN_STEP if train else reference.FORWARD, inputs)


class Learner:
    """Trains the network through `run`. It holds the weights, since the cluster keeps none between calls."""

    def __init__(self, run, weights):
        self.run, self.weights, self.losses = run, weights, []

    def learn(self, sample, rate):
        tensors = self.run(sample | self.weights | {"rate": rate}, train=True)
        self.weights = {name: tensors[f"new_{name}"] for name in self.weights}
        self.losses.append(tensors["loss"].item())

    def accuracy(self, samples):
        logits = (
            self.run(sample | self.weights | {"rate": 0.0}, train=False)["logits"] for sample in samples
        )
        return np.mean([sample["target"][x.argmax()] for sample, x in zip(samples, logits, strict=True)])


def train(learners, samples, steps, random):
    """Trains on one sample in each step, with a learning rate that falls linearly to zero."""
    order = np.concatenate([random.permutation(len(samples)) for _ in range(steps // len(samples) + 1)])
    every = max(1, steps // 10)
    print(f"{'step':>6}" + "".join(f"{name + ' loss':>14}" for name in learners))
    for step, index in enumerate(order[:steps], 1):
        for learner in learners.values():
            learner.learn(samples[index], RATE * (1 - (step - 1) / steps))
        if step % every == 0:
            means = (np.mean(learner.losses[-every:]) for learner in learners.values())
            print(f"{step:6}" + "".join(f"{mean:14.4f}" for mean in means), flush=True)


def plot(learners, path):
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    styles = {"linewidth": 3, "alpha": 0.6}, {"linewidth": 1, "linestyle": "--", "color": "black"}
    for (name, learner), style in zip(learners.items(), styles, strict=True):
        span = max(1, len(learner.losses) // 30)
        means = np.convolve(learner.losses, np.ones(span) / span, "valid")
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
    checked, fast = (Cluster(build, cores=options.cores, checks=checks) for checks in (True, False))

    def run(inputs, *, train):
        done = len(learners["cluster"].losses)
        try:
            return on_cluster(checked if train and done < CHECKED_STEPS else fast, inputs, train=train)
        except Divergence as divergence:
            sys.exit(f"diverged {f'in step {done + 1}' if train else 'on a held-out digit'}: {divergence}")

    learners = {"cluster": Learner(run, weights), "numpy": Learner(in_numpy, weights)}
    train(learners, samples, options.steps, random)
    for name, learner in learners.items():
        print(f"{name}: {learner.accuracy(held_out):.1%} of {len(held_out)} held-out digits are right")
    plot(learners, options.plot)
    print(f"no tensor diverged; wrote {options.plot}; {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(str(failure))
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
