"""Golden vectors as a C header, with a check that runs on the board."""

import json
import re
from collections.abc import Iterator, Mapping
from string import Template
from typing import Any

import numpy as np

from pulp_sim.model.case import Params
from pulp_sim.model.numerics import Array, Expected
from pulp_sim.support.errors import Error, unknown

VALUE_LIMIT = 1 << 21  # 8 MiB of floats: several times what any PULP chip holds
_COMPONENTS = {2: ("H", "W"), 4: ("TOP", "BOTTOM", "LEFT", "RIGHT")}

_CHECK = Template("""\
/* How many elements are wrong; the first is printed. With no `bound` they must match bit for bit. */
static inline int ${prefix}_check(const char *name, const $real *got, const $real *expected,
    const $real *bound, int count)
{
    /* -ffast-math deletes tests for NaN, so the exponent is read as an integer that it cannot see through. */
    typedef volatile $bits __attribute__((may_alias)) bits;
    int wrong = 0;
    for (int i = 0; i < count; i++) {
        $bits pattern = ((const bits *)got)[i];
        int right = (pattern & $exponent) != $exponent;
        if (!bound)
            right = pattern == ((const bits *)expected)[i];
        else if (right)
            right = (got[i] > expected[i] ? got[i] - expected[i] : expected[i] - got[i]) <= bound[i];
        if (!right && !wrong++)
            printf("Error at index %d of %s: %.9g, expected %.9g\\n", i, name, (double)got[i],
                   (double)expected[i]);
    }
    return wrong;
}
""")
_TYPES = {
    4: {"real": "float", "bits": "uint32_t", "exponent": "0x7f800000u"},
    8: {"real": "double", "bits": "uint64_t", "exponent": "0x7ff0000000000000u"},
}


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
    types = _TYPES[next(iter(tensors.values())).itemsize]
    made = json.dumps(provenance).replace("/", r"\/")
    parts = [
        f'/* Golden vectors from pulp-sim:\n * {made}\n */\n#pragma once\n\n#include "pmsis.h"\n',
        "".join(
            f"#define {f'{prefix}_{name}'.upper()} {value}\n" for name, value in _macros(params, tensors)
        ),
        *(_array(f"{prefix}_{name}", values, section) for name, values in tensors.items()),
        _CHECK.substitute(types, prefix=prefix),
    ]
    for name, (values, bound) in ((name, (e.values, e.bound)) for name, e in outputs.items()):
        if bound is not None:
            parts.append(_array(f"{prefix}_{name}_bound", np.asarray(bound), section))
        arguments = f'"{name}", got, {prefix}_{name}, {"0" if bound is None else f"{prefix}_{name}_bound"}'
        parts.append(
            f"static inline int {prefix}_check_{name}(const {types['real']} *got)\n"
            f"{{\n    return {prefix}_check({arguments}, {values.size});\n}}\n"
        )
    return "\n".join(parts)


def _macros(params: Params, tensors: Mapping[str, Array]) -> Iterator[tuple[str, int]]:
    for name, value in params.items():
        if isinstance(value, tuple):
            parts = _COMPONENTS.get(len(value), range(len(value)))
            yield from ((f"{name}_{part}", number) for part, number in zip(parts, value, strict=True))
        else:
            yield (re.sub(r"\W", "_", f"{name}_{value}"), 1) if isinstance(value, str) else (name, value)
    for name, values in tensors.items():
        yield f"{name}_size", values.size
        yield from ((f"{name}_dim{axis}", length) for axis, length in enumerate(values.shape))


def _array(name: str, values: Array, section: str) -> str:
    """In hexadecimal, which every compiler reads exactly. Not const, or GCC would refuse the section."""
    suffix = "f" * (values.itemsize == 4)
    text = f"{suffix}, ".join(map(float.hex, values.ravel().tolist())) + f"{suffix}," * bool(values.size)
    literals = re.sub(r"\.?0*p", "p", text).split()
    body = "\n".join(f"    {' '.join(literals[start : start + 6])}" for start in range(0, len(literals), 6))
    kind = _TYPES[values.itemsize]["real"]
    return f"{section} __attribute__((unused)) static {kind} {name}[{values.size}] = {{\n{body}\n}};\n"
