"""Compares the outputs of one call with the golden model's."""

import functools
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from pulp_sim.kernels.kernel import Kernel
from pulp_sim.model.case import DATA_KINDS, Case
from pulp_sim.model.elements import is_integer
from pulp_sim.model.values import Array, Deviation, Mismatch
from pulp_sim.numerics.bounds import rounding_bound
from pulp_sim.numerics.expected import Expected
from pulp_sim.ops.op import Vectors
from pulp_sim.support.errors import Error


class Verdict(NamedTuple):
    wrong: dict[str, Mismatch]
    overwritten: dict[str, Mismatch]  # right, but not added to what the output held
    deviation: Deviation | None  # only for a kernel with a tolerance


def place_of(name: str, outputs: Collection[str]) -> tuple[str, int] | None:
    """The buffer that holds an output, and its position there if several are stacked."""
    return next(((each, each.split(",").index(name)) for each in outputs if name in each.split(",")), None)


def output_of(name: str, outputs: Mapping[str, Array]) -> Array:
    if name in outputs:
        return outputs[name]
    buffer, position = place_of(name, outputs) or (name, 0)
    return np.asarray(outputs[buffer][position])


class Judge:
    def __init__(self, kernel: Kernel, case: Case, vectors: Vectors) -> None:
        self._kernel, self._case, self.vectors = kernel, case, vectors
        self.starts: dict[
            str, Array
        ] = {}  # what the outputs hold before the call, if the kernel adds to them
        if kernel.adds_in(case.step):
            kind = case.data if case.data in DATA_KINDS[:2] else "real"
            for name, expected in vectors.expected.items():
                start = kernel.op.data(case.params, name, expected.values.shape, kind, case.seed)
                start = np.zeros_like(start) if case.from_zero else start
                self.starts[name] = np.sign(start) if is_integer(start.dtype) else start

    @functools.cached_property
    def _scale(self) -> dict[str, Array]:
        return self._kernel.op.scale(self._case.params, self._case.step, self.vectors.inputs)

    def _tolerant(self, name: str, expected: Expected) -> Expected:
        if not (tolerance := self._kernel.tolerance):
            return expected
        slack = tolerance.atol + tolerance.rtol * np.nan_to_num(np.abs(expected.values), posinf=0)
        return expected.widened(
            slack + tolerance.scaled_tol * self._scale[name] if tolerance.scaled_tol else slack
        )

    def expectations(self) -> dict[str, Expected]:
        """With the kernel's tolerance, and with what it adds to."""
        if not (self._kernel.tolerance or self.starts):
            return self.vectors.expected
        tolerant = {name: self._tolerant(name, each) for name, each in self.vectors.expected.items()}
        return (
            {name: self._added(each, self.starts[name]) for name, each in tolerant.items()}
            if self.starts
            else tolerant
        )

    def verdict(self, outputs: dict[str, Array]) -> Verdict:
        wrong: dict[str, Mismatch] = {}
        overwritten: dict[str, Mismatch] = {}
        deviation, expectations = None, self.expectations()
        for name, plain in self.vectors.expected.items():
            if name not in outputs and not place_of(name, outputs):
                raise self._kernel.bindings.mistake_in(
                    self._case.step, Error(f"it does not pass the output {name} to the C function")
                )
            actual = output_of(name, outputs)
            if actual.size != plain.values.size:
                raise self._kernel.bindings.mistake_in(
                    self._case.step, Error(f"it gives {name} another size than the operator does")
                )
            actual, expected = actual.reshape(plain.values.shape), expectations[name]
            if self._kernel.tolerance:
                deviation = expected.for_answer(actual).deviation(actual).joined(deviation)
            if mismatch := expected.mismatch(actual):
                # Kernels that add up the weights' gradient over a batch mostly still overwrite the input's.
                may_overwrite = self.starts and self._case.step == "input_grad" and self._kernel.accumulates
                is_overwritten = may_overwrite and not self._tolerant(name, plain).mismatch(actual)
                (overwritten if is_overwritten else wrong)[name] = mismatch
        return Verdict(wrong, overwritten, deviation)

    def _added(self, expected: Expected, start: Array) -> Expected:
        """The start is one more term: it rounds once more, and may take part in every other rounding."""
        case = self._case
        if is_integer(start.dtype) or (
            case.data == "exact" and not case.inputs and not np.any(expected.bound)
        ):
            return expected.widened(0.0, start)
        roundings = self._kernel.op.steps[case.step].terms_for(case.params) + 2
        magnitude = np.abs(start.astype(float)) + np.abs(expected.values)
        own = 0.0 if expected.bound is None else expected.bound
        return expected.widened(own / 2 + rounding_bound(roundings, magnitude, start.dtype), start)
