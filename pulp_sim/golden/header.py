"""Golden vectors as a C header, with a check that runs on the board."""

import json
import re
from collections.abc import Iterator, Mapping
from string import Template
from typing import Any

import numpy as np

from pulp_sim.model.case import Params
from pulp_sim.model.elements import DType, c_type, is_half, is_integer
from pulp_sim.model.values import Array
from pulp_sim.numerics.expected import Expected
from pulp_sim.support.errors import Error, unknown

VALUE_LIMIT = 1 << 21  # 8 MiB of floats: several times what any PULP chip holds
_COMPONENTS = {2: ("H", "W"), 4: ("TOP", "BOTTOM", "LEFT", "RIGHT")}

_CHECK = Template("""\
/* How many elements are wrong; the first is printed. With no `bound` they must match bit for bit. */
static inline int ${check}(const char *name, const $real *got, const $real *expected,
    const $real *bound, int count)
{
    /* -ffast-math deletes tests for NaN, so the exponent is read as an integer that it cannot see through. */
    typedef volatile $bits __attribute__((may_alias)) bits;
    int wrong = 0;
    for (int i = 0; i < count; i++) {
        $bits pattern = ((const bits *)got)[i];
        int right = $is_finite;
        if (!bound)
            right = pattern == ((const bits *)expected)[i];
        else if (right)
            right = $distance <= bound[i];
        if (!right && !wrong++)
            printf("Error at index %d of %s: %.9g, expected %.9g\\n", i, name, (double)got[i],
                   (double)expected[i]);
    }
    return wrong;
}
""")


def _check(function: str, dtype: DType) -> str:
    wide, is_finite = "(int64_t)", "1"
    if not is_integer(dtype):
        exponent = f"{int(np.array(np.inf, dtype).view(f'u{dtype.itemsize}')):#x}u"
        wide, is_finite = "(float)" * is_half(dtype), f"(pattern & {exponent}) != {exponent}"
    distance = f"(got[i] > expected[i] ? {wide}got[i] - expected[i] : {wide}expected[i] - got[i])"
    types = {"real": c_type(dtype), "bits": f"uint{8 * dtype.itemsize}_t"}
    return _CHECK.substitute(types, check=function, is_finite=is_finite, distance=distance)


def refuse_large_header(values: int) -> None:
    if values > VALUE_LIMIT:
        raise Error(
            f"a header with {values:,} values is past the limit of {VALUE_LIMIT:,}; write an .npz file"
        )


def c_header(
    provenance: Mapping[str, Any],
    params: Params,
    inputs: Mapping[str, Array],
    outputs: Mapping[str, Expected],
    prefix: str,
    memory: str,
) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", prefix):
        raise Error(f"the prefix {prefix!r} is not a C identifier")
    if memory.lower() not in ("l1", "l2"):
        raise Error(unknown("memory", memory, ("l1", "l2")))
    prefix, section = prefix.rstrip("_") or prefix, f"PI_{memory.upper()}"
    tensors = {**inputs, **{name: expected.values for name, expected in outputs.items()}}
    refuse_large_header(sum(values.size for values in tensors.values()))
    dtypes = dict.fromkeys(expected.values.dtype for expected in outputs.values())
    checks = {dtype: f"{prefix}_check{f'_{dtype}' * (len(dtypes) > 1)}" for dtype in dtypes}
    made = json.dumps(provenance).replace("/", r"\/")
    parts = [
        f'/* Golden vectors from pulp-sim:\n * {made}\n */\n#pragma once\n\n#include "pmsis.h"\n',
        "".join(
            f"#define {f'{prefix}_{name}'.upper()} {value}\n" for name, value in _macros(params, tensors)
        ),
        *(_array(f"{prefix}_{name}", values, section) for name, values in tensors.items()),
        *(_check(function, dtype) for dtype, function in checks.items()),
    ]
    for name, (values, bound) in ((name, (e.values, e.bound)) for name, e in outputs.items()):
        if bound is not None:
            parts.append(_array(f"{prefix}_{name}_bound", np.asarray(bound), section))
        arguments = f'"{name}", got, {prefix}_{name}, {"0" if bound is None else f"{prefix}_{name}_bound"}'
        parts.append(
            f"static inline int {prefix}_check_{name}(const {c_type(values.dtype)} *got)\n"
            f"{{\n    return {checks[values.dtype]}({arguments}, {values.size});\n}}\n"
        )
    return "\n".join(parts)


def _macros(params: Params, tensors: Mapping[str, Array]) -> Iterator[tuple[str, float]]:
    for name, value in params.items():
        if isinstance(value, tuple):
            parts = _COMPONENTS.get(len(value), range(len(value)))
            yield from ((f"{name}_{part}", number) for part, number in zip(parts, value, strict=True))
        else:
            yield (re.sub(r"\W", "_", f"{name}_{value}"), 1) if isinstance(value, str) else (name, value)
    for name, values in tensors.items():
        yield f"{name}_size", values.size
        yield from ((f"{name}_dim{axis}", length) for axis, length in enumerate(values.shape))


def c_literals(values: Array) -> list[str]:
    """Floats are in hexadecimal, which every compiler reads exactly."""
    if is_integer(values.dtype):
        return list(map(str, values.ravel().tolist()))
    suffix = "f" * (values.itemsize <= 4)
    text = " ".join(map(float.hex, values.astype(float).ravel().tolist()))
    return [literal + suffix for literal in re.sub(r"\.?0*p", "p", text).split()]


def _array(name: str, values: Array, section: str) -> str:
    """It is not const, or GCC would refuse the section."""
    literals = [f"{literal}," for literal in c_literals(values)]
    body = "\n".join(f"    {' '.join(literals[start : start + 6])}" for start in range(0, len(literals), 6))
    kind = c_type(values.dtype)
    return f"{section} __attribute__((unused)) static {kind} {name}[{values.size}] = {{\n{body}\n}};\n"
