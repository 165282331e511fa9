"""Golden vectors: inputs, expected outputs and error bounds, for use away from the emulator."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pulp_sim.cases.loop import Comparer
from pulp_sim.cases.plan import Plan, carry_out
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.findings.facts import WrongValue
from pulp_sim.findings.finding import Finding
from pulp_sim.findings.result import Result
from pulp_sim.findings.summary import Summary
from pulp_sim.golden.archive import pack_arrays, read_arrays
from pulp_sim.golden.header import c_header
from pulp_sim.kernels.kernel import given_parameters, option_or_parameter
from pulp_sim.model.arrays import BFLOAT16_BITS, as_array, checked_tensor
from pulp_sim.model.case import DATA_KINDS, OWN_DATA, Case, Params
from pulp_sim.model.elements import element_type, is_float, is_half, is_integer
from pulp_sim.model.values import Array, Shape
from pulp_sim.numerics.expected import Expected
from pulp_sim.ops.op import Op, Vectors
from pulp_sim.ops.registry import find_op
from pulp_sim.support.documents import field_of, newest_format, parse_document
from pulp_sim.support.errors import Error, unknown
from pulp_sim.support.files import StrPath, write_atomically
from pulp_sim.support.validate import LARGEST, instance, whole_number

__all__ = ["Golden", "check_stored", "is_golden", "read_arrays", "stored_operator"]


_META = "meta"


@dataclass(frozen=True)
class Golden:
    """The vectors of one shape, for one step or for all on one set of inputs."""

    op: str
    params: Params
    data: str
    seed: int
    inputs: dict[str, Array]
    _steps: dict[str, dict[str, Expected]]
    _ops_files: tuple[str, ...] = ()  # only their names, as a hint: opening the file never runs them

    @property
    def outputs(self) -> dict[str, Array]:
        return {name: expected.values for name, expected in self._expected.items()}

    @property
    def bounds(self) -> dict[str, Array]:
        """How far each element may be from its value in `outputs`."""
        return {
            name: np.zeros_like(e.values) if e.bound is None else np.asarray(e.bound)
            for name, e in self._expected.items()
        }

    @property
    def _expected(self) -> dict[str, Expected]:
        return {name: expected for outputs in self._steps.values() for name, expected in outputs.items()}

    @classmethod
    def make(
        cls,
        op: Op | str,
        /,
        *,
        step: str | None = None,
        data: str = "real",
        seed: int = 0,
        inputs: Any = None,
        params: Mapping[str, Any] | None = None,
        **named: Any,
    ) -> "Golden":
        op, given, seed = find_op(op), given_parameters(params, named), whole_number("seed", seed, -LARGEST)
        if (inputs := option_or_parameter(op, given, "inputs", inputs)) is not None:
            instance("inputs", inputs, Mapping, "a mapping of names to arrays")
        parsed, steps = op.parse(given), op.step_names(step)
        if inputs is None:
            if data not in DATA_KINDS:
                raise Error(unknown("kind of data", str(data), DATA_KINDS))
            tensors: dict[str, Array] = {}
            for each in steps:
                for name, array in op.inputs(parsed, each, data, seed).items():
                    # The steps draw the same data, but one may have made it sparser.
                    if name not in tensors or np.count_nonzero(array) < np.count_nonzero(tensors[name]):
                        tensors[name] = array
        else:
            tensors, data = op.checked_inputs(parsed, steps, inputs), OWN_DATA
        expected = {
            each: {
                name: _narrowed(name, wide, op.dtype(parsed, name))
                for name, wide in op.expected(parsed, each, tensors, reproducible=True).items()
            }
            for each in steps
        }
        return cls(op.name, parsed, data, seed, tensors, expected)

    def provenance(self) -> dict[str, Any]:
        dtypes = {name: array.dtype.name for name, array in (self.inputs | self.outputs).items()}
        return {
            "format": newest_format("golden"),
            "kind": "golden",
            "op": self.op,
            "params": self.params.to_json(),
            "seed": self.seed,
            "data": self.data,
            "steps": {step: list(outputs) for step, outputs in self._steps.items()},
            "bit_for_bit": [name for name, expected in self._expected.items() if expected.bound is None],
            "dtypes": dtypes,
            "ops": list(self._ops_files),
        }

    def made_with(self, files: Iterable[StrPath]) -> "Golden":
        return replace(self, _ops_files=tuple(Path(file).name for file in files))

    def header(self, *, prefix: str = "golden", memory: str = "l2") -> str:
        return c_header(self.provenance(), self.params, self.inputs, self._expected, prefix, memory)

    def save(self, path: StrPath, *, prefix: str = "golden", memory: str = "l2") -> None:
        """As FILE.npz, or as a C header FILE.h with this prefix and memory."""
        if (suffix := Path(path).suffix.lower()) == ".h":
            content = self.header(prefix=prefix, memory=memory).encode()
        elif suffix == ".npz":
            bounds = {f"{name}_bound": bound for name, bound in self.bounds.items()}
            content = pack_arrays(
                {**self.inputs, **self.outputs, **bounds, _META: np.array(json.dumps(self.provenance()))}
            )
        else:
            raise Error(f"golden vectors are written as .npz or .h, not as {Path(path).name}")
        write_atomically(path, content)

    @classmethod
    def load(cls, path: StrPath, op: Op | None = None) -> "Golden":
        """`op` is for an operator of your own. Without it, such a file can still judge outputs."""
        arrays = read_arrays(path)
        if not _has_meta(arrays):
            raise Error(f"{path} is not a golden file of pulp-sim: it has no {_META}")
        meta = parse_document(arrays[_META].item(), str(path), "golden")
        try:
            if op is None and meta.get("ops"):
                return cls._as_stored(meta, arrays)
            return cls._from(op or find_op(field_of(meta, "op", str)), meta, arrays)
        except Error as error:
            raise Error(f"{path}: {error}") from None

    @classmethod
    def _as_stored(cls, meta: Mapping[str, Any], arrays: Mapping[str, Array]) -> "Golden":
        try:
            dtypes = {name: element_type(dtype) for name, dtype in meta["dtypes"].items()}

            def stored(key: str, name: str) -> Array:
                return _tensor(arrays, key, arrays[name].shape, dtypes[name])

            def expected(name: str) -> Expected:
                return Expected(
                    stored(name, name), None if name in meta["bit_for_bit"] else stored(f"{name}_bound", name)
                )

            steps = {step: {name: expected(name) for name in names} for step, names in meta["steps"].items()}
            inputs = {
                name: stored(name, name)
                for name in dtypes
                if all(name not in each for each in steps.values())
            }
            params = Params(
                {name: tuple(v) if isinstance(v, list) else v for name, v in meta["params"].items()}
            )
            return cls(
                str(meta["op"]),
                params,
                str(meta["data"]),
                int(meta["seed"]),
                inputs,
                steps,
                tuple(meta["ops"]),
            )
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise Error(f"its {_META} is damaged: {error}") from None

    @classmethod
    def _from(cls, op: Op, meta: Mapping[str, Any], arrays: Mapping[str, Array]) -> "Golden":
        params, listed = op.parse(field_of(meta, "params", dict)), field_of(meta, "steps", dict)
        shapes, exactly = op.tensors(params), field_of(meta, "bit_for_bit", list)
        if (data := field_of(meta, "data", str)) not in (*DATA_KINDS, OWN_DATA):
            raise Error(unknown("kind of data", data, DATA_KINDS))
        inputs = op.checked_inputs(params, [name for step in listed for name in op.step_names(step)], arrays)
        steps: dict[str, dict[str, Expected]] = {}
        for step in listed:
            steps[step] = {}
            for name, now in op.expected(params, step, inputs).items():
                values, bound = (
                    _tensor(arrays, key, shapes[name], op.dtype(params, name))
                    for key in (name, f"{name}_bound")
                )
                steps[step][name] = Expected(values, None if name in exactly else bound, now.nearest)
        if not steps:
            raise Error("it holds no step")
        return cls(op.name, params, data, field_of(meta, "seed", int), inputs, steps)

    def _cases(self, step: str | None, cores: int) -> list[Case]:
        if step is not None and step not in self._steps:
            raise Error(f"these vectors have no {step}, only {', '.join(self._steps)}")
        return [
            Case(self.op, self.params, s, self.data, self.seed, cores)
            for s in self._steps
            if step in (None, s)
        ]

    def compare(self, outputs: Mapping[str, Array], *, step: str | None = None) -> Summary:
        """Judge outputs from elsewhere, flat or in shape. A step that has none counts as unsupported."""
        summary = Summary()
        for case in self._cases(step, cores=0):
            wanted = self._steps[case.step]
            if step is None and not wanted.keys() & outputs.keys():
                summary.add_unsupported(case, f"the outputs have no {' or '.join(wanted)}")
                continue
            mismatches = {name: e.mismatch(_captured(outputs, name, e.values)) for name, e in wanted.items()}
            found = [Finding(WrongValue(name, m), case=case) for name, m in mismatches.items() if m]
            summary.add(case, Result(findings=found))
        return summary


def check_stored(
    runner: CaseRunner,
    golden: Golden,
    variant: Mapping[str, str],
    step: str | None,
    comparer: Comparer | None = None,
) -> Summary:
    """Run a kernel on stored vectors. `variant` may choose another way to compute the same shape."""
    op = runner.kernel.op
    if op.name != golden.op:
        raise Error(f"the golden file is for {golden.op}, not {op.name}")
    params = op.parse({**golden.params, **variant})
    free = {word.partition("=")[0] for way in op.variants for word in way.split()}
    for name in variant.keys() - free:
        if params[name] != golden.params[name] and not op.param(name).built_in:
            raise Error(f"the golden file has another {name}: {golden.params}")
    cases = [
        replace(case, params=params, entry=runner.kernel.label)
        for case in golden._cases(step, runner.target.cores)
        if case.step in runner.kernel.steps(step) or not runner.kernel.label
    ]
    for case in cases:
        inputs = {name: golden.inputs[name] for name in op.steps[case.step].inputs if name in golden.inputs}
        runner.stored[case] = Vectors(inputs, golden._steps[case.step])
    return carry_out(runner, Plan(cases), comparer=comparer)


def stored_operator(path: StrPath) -> str | None:
    """The name of the operator that a golden file is for."""
    arrays = read_arrays(path)
    meta = parse_document(arrays[_META].item(), str(path), "golden") if _has_meta(arrays) else {}
    return str(meta["op"]) if "op" in meta else None


def is_golden(path: StrPath) -> bool:
    return _has_meta(read_arrays(path))


def _has_meta(arrays: Mapping[str, Array]) -> bool:
    return _META in arrays and arrays[_META].dtype.kind == "U" and arrays[_META].size == 1


def _tensor(arrays: Mapping[str, Array], name: str, shape: Shape, dtype: np.dtype[Any]) -> Array:
    if name not in arrays:
        raise Error(f"{name} is missing")
    return checked_tensor(name, arrays[name], shape, dtype)


def _captured(outputs: Mapping[str, Array], name: str, like: Array) -> Array:
    if name not in outputs:
        raise Error(f"the outputs have no {name}")
    array = as_array(outputs[name], name)
    if like.dtype.name == "bfloat16" and array.dtype.str in BFLOAT16_BITS:
        array = array.view(like.dtype)
    if not (is_integer if is_integer(like.dtype) else is_float)(array.dtype):
        raise Error(f"{name} is {array.dtype}, and must be {like.dtype}")
    if array.shape not in (like.shape, (like.size,)):
        raise Error(f"{name} has the shape {array.shape}, and must have {like.shape} or be flat")
    if is_integer(like.dtype) and not np.array_equal(array, array.astype(like.dtype)):
        raise Error(f"{name} has values that {like.dtype} cannot hold")
    with np.errstate(over="ignore", invalid="ignore"):
        return np.ascontiguousarray(array, like.dtype).reshape(like.shape)


def _narrowed(name: str, wide: Expected, dtype: np.dtype[Any]) -> Expected:
    """In the kernel's own type. The bound grows by what that rounds away."""
    if is_integer(dtype):
        allowed = np.broadcast_to(0 if wide.bound is None else wide.bound, wide.values.shape)
        return Expected(wide.values.astype(dtype), allowed.astype(dtype))
    if is_half(dtype):  # ml_dtypes does not take long doubles
        short = None if wide.bound is None else np.asarray(wide.bound, float)
        wide = Expected(wide.values.astype(float), short, wide.nearest)
    with np.errstate(over="ignore", invalid="ignore"):
        values = np.ascontiguousarray(wide.values, dtype)
        needed = np.abs(values - wide.values) + (0 if wide.bound is None else wide.bound)
        bound = np.ascontiguousarray(needed, dtype)
    if not np.isfinite(values).all() or not np.isfinite(bound).all():
        raise Error(f"with these inputs {name} overflows {dtype}")
    if wide.bound is None:
        return Expected(values, None)
    bound = np.where(bound < needed, np.nextafter(bound, dtype.type(np.inf)), bound)
    return Expected(values + dtype.type(0), bound, wide.nearest)  # + 0 clears -0
