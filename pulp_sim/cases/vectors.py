"""Where the inputs of a case come from: drawn, stored in the case, or the user's own."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pulp_sim.model.arrays import as_array, checked_tensor
from pulp_sim.model.case import ALL_KINDS, EXTREME_KINDS, OWN_DATA, Case, Inputs
from pulp_sim.model.elements import format_of, is_half, is_integer
from pulp_sim.model.values import Array, Shape
from pulp_sim.numerics.data import TRAINING_DATA, random_words
from pulp_sim.numerics.expected import Expected
from pulp_sim.ops.op import Op, Vectors
from pulp_sim.support.blame import mistake
from pulp_sim.support.errors import Error, Mistake, Overflow, unknown

_ROOM_FOR_ARITHMETIC = 16

DataFunction = Callable[[str, Shape, np.random.Generator], Any]


def data_kinds(data: Any) -> Sequence[str] | None:
    """The kinds that `data=` asks for, or None for all."""
    if data is None or callable(data):
        return data and [OWN_DATA]
    kinds = list(data) if isinstance(data, list | tuple) else [data]
    for kind in kinds:
        if not isinstance(kind, str) or kind not in ALL_KINDS:
            raise Error(unknown("kind of data", f"{kind!s:.40}", ALL_KINDS))
    return kinds or None


def with_own_data(op: Op, case: Case, function: DataFunction) -> Case:
    """The case, with inputs from the user's function. A tensor for which it returns None is drawn."""
    arrays = op.inputs(case.params, case.step, "real", case.seed)
    for name, drawn in arrays.items():
        given = function(name, drawn.shape, np.random.default_rng(random_words(f"{case.seed} {name}", 4)))
        if given is not None:
            try:
                with np.errstate(over="ignore"):
                    values = as_array(given, f"{name} from the data function")
                    values = values.astype(
                        float if is_half(drawn.dtype) else drawn.dtype, casting="same_kind"
                    )
                    values = values.astype(drawn.dtype)
            except (TypeError, ValueError):
                raise Error(f"the data function gives {given!r:.40} for {name}, and not numbers") from None
            arrays[name] = checked_tensor(f"{name} from the data function", values, drawn.shape, drawn.dtype)
    return replace(case, inputs=Inputs(arrays))


def vectors_of(op: Op, case: Case) -> tuple[Case, Vectors]:
    """An operator may be undefined at a zero or overflow at an outlier. Such a case gets plainer data."""
    if case.inputs:
        return case, _finite(op, case, dict(case.inputs.arrays), with_bounds=False)
    if case.data in EXTREME_KINDS:
        return _extreme_vectors(op, case)
    is_narrow = is_half(op.dtype(case.params))
    has_plainer = case.data in TRAINING_DATA or (case.data == "real" and is_narrow)
    inputs = op.inputs(case.params, case.step, case.data, case.seed)
    # Our own operators are defined on plain data, and no drawn data overflows a sum of products in 32 bits.
    if op.is_built_in and not (has_plainer and (is_narrow or op.steps[case.step].bound)):
        return case, Vectors(inputs, op.expected(case.params, case.step, inputs))
    try:
        return case, _finite(op, case, inputs, with_bounds=has_plainer)
    except Error as error:
        is_undefined = isinstance(error.__cause__, ArithmeticError | ValueError)
        if isinstance(error, Mistake) and not (has_plainer and is_undefined):
            raise
        if has_plainer:
            return vectors_of(op, replace(case, data="exact" if case.data == "real" else "real"))
        advice = Error(f"{error}, on {case.data} data; `reshape_data` can keep the inputs in its domain")
        raise mistake(f"the model of {op.name} {case.step}", op.steps[case.step].model, advice) from None


def _extreme_vectors(op: Op, case: Case) -> tuple[Case, Vectors]:
    if op.has_data(case.data, case.params, case.step):
        inputs = op.inputs(case.params, case.step, case.data, case.seed)
        with contextlib.suppress(Overflow, Mistake):  # a real mistake shows again on plainer data
            return case, _finite(op, case, inputs, with_bounds=case.data == "masked")
    return vectors_of(op, replace(case, data="real"))


def _with_infinities(op: Op, case: Case, inputs: dict[str, Array]) -> Vectors:
    """No error can be derived from an infinity, so the bounds are those for a large number in its place."""
    finite = {}
    for name, values in inputs.items():
        large = np.copysign(format_of(values.dtype).largest / _ROOM_FOR_ARITHMETIC, values.astype(float))
        finite[name] = np.where(np.isinf(values), large.astype(values.dtype), values)
    with np.errstate(all="ignore"):
        exact, near = (op.expected(case.params, case.step, each) for each in (inputs, finite))
        if any(np.isnan(each.values).any() for each in exact.values()):
            raise Overflow("with these inputs the result is undefined")
        expected = {
            name: Expected(each.values, near[name].bound, near[name].nearest, may_be_infinite=True)
            for name, each in exact.items()
        }
    return Vectors(inputs, expected)


def _finite(op: Op, case: Case, inputs: dict[str, Array], *, with_bounds: bool) -> Vectors:
    """`with_bounds` also refuses inputs on which a right kernel may overflow along the way."""
    if case.data == "infinite":
        return _with_infinities(op, case, inputs)
    with np.errstate(all="ignore"):
        expected = op.expected(case.params, case.step, inputs, may_overflow=case.data != "large")
        for name, each in expected.items():
            dtype, slack = (
                op.dtype(case.params, name),
                each.bound if with_bounds and each.bound is not None else 0,
            )
            if not is_integer(dtype) and not (np.abs(each.values) + slack <= format_of(dtype).largest).all():
                raise Overflow(f"with these inputs {name} overflows {dtype} or is undefined")
    return Vectors(inputs, expected)


def own_cases(op: Op, template: Sequence[Case], arrays: Mapping[str, Array]) -> tuple[list[Case], list[str]]:
    """The cases for which `arrays` holds every input, and a note for each of the others."""
    tensors, cases, notes = op.tensors(template[0].params), list[Case](), []
    for name in arrays:
        if name != "meta" and str(name).removesuffix("_bound") not in tensors:  # a golden file will do
            raise Error(f"the inputs have an {unknown('tensor', str(name), tensors)}")
    for case in template:
        missing = [name for name in op.steps[case.step].inputs if name in tensors and name not in arrays]
        if missing and (cases or case is not template[-1]):
            notes.append(f"{case.step} was not run, since the inputs have no {' or '.join(missing)}")
        else:
            cases.append(replace(case, inputs=Inputs(op.checked_inputs(case.params, [case.step], arrays))))
    return cases, notes
