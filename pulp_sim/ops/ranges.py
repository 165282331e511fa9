"""The values that a user allows a parameter to have."""

import bisect
from collections.abc import Mapping, Sequence
from typing import Any

from pulp_sim.model.case import Value
from pulp_sim.ops.op import Op
from pulp_sim.ops.param import Param, parts_of
from pulp_sim.ops.pins import Pins, is_pin
from pulp_sim.support.errors import Error, unknown


def domains_of(param: Param, given: Any) -> list[Sequence[Any]]:
    """From 3, "3,5", "1..8" or range(1, 9); for choices also "chw,hwc"."""
    parts = parts_of(given)
    if param.is_constant:
        return [_constants(param, parts)]
    if param.choices:
        named = [
            one
            for part in parts
            for one in (
                part.split("..") if isinstance(part, str) else part if isinstance(part, range) else [part]
            )
        ]
        if not (chosen := set(map(param.parse, named))):
            raise Error(f"the range {param.name}={given} is empty")
        return [[choice for choice in param.choices if choice in chosen]]
    param.parse([param.low] * len(parts))
    domains: list[Sequence[Any]] = []
    for part in parts:
        if isinstance(part, range):
            values = part if part.step > 0 else part[::-1]
        else:
            ends = part.split("..", 1) if isinstance(part, str) else [part]
            values = range(param.number(ends[0]), param.number(ends[-1]) + 1)
        if not values:
            raise Error(f"the range {param.name}={part} is empty")
        for end in values[0], values[-1]:
            param.number(end)
        domains.append(values)
    return domains * (param.width // len(domains))


def _constants(param: Param, parts: Sequence[Any]) -> list[Value]:
    """A range stands for its ends, and for the values between them that are drawn anyway."""
    values: list[Value] = []
    for part in parts:
        ends: list[Any] = [
            param.parse(end) for end in (part.split("..", 1) if isinstance(part, str) else [part])
        ]
        if ends[0] > ends[-1]:
            raise Error(f"the range {param.name}={part} is empty")
        values += [each for each in (param.default, *param.others, *ends) if ends[0] <= each <= ends[-1]]
    if not values:
        raise Error(f"the range of {param.name} is empty")
    return list(dict.fromkeys(values))


def nearest_allowed(param: Param, value: Any, given: Any) -> Value:
    """The value itself if the range has it."""
    parsed, domains = param.parse(value), domains_of(param, given)
    nearest = [
        part
        if part in domain
        else domain[
            0
            if param.choices or param.is_constant
            else min(bisect.bisect_left(domain, part), len(domain) - 1)
        ]
        for part, domain in zip(parts_of(parsed) if param.width > 1 else [parsed], domains, strict=True)
    ]
    return param.parse(nearest if param.width > 1 else nearest[0])


def ranges_by_operator(ops: Sequence[Op], table: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """A table inside is for the operator of that name. Any other range is for each that has the parameter."""
    by_name = {op.name: op for op in ops}
    found: dict[str, dict[str, Any]] = {name: {} for name in by_name}
    for name, value in sorted(table.items(), key=lambda item: isinstance(item[1], dict)):
        if isinstance(value, dict):
            if name not in by_name:
                raise Error(unknown("operator", name, by_name))
            for param, given in Pins.split(by_name[name], value)[0].items():
                domains_of(by_name[name].param(param), given)
            found[name] |= value
            continue
        errors, owners = [], [op for op in ops if is_pin(op, name) or any(p.name == name for p in op.params)]
        if not owners:
            raise Error(unknown("parameter", name, [param.name for op in ops for param in op.params]))
        for op in owners:  # k is two numbers in a convolution and one in a product
            try:
                for param in Pins.split(op, {name: value})[0]:
                    domains_of(op.param(param), value)
                found[op.name][name] = value
            except Error as error:
                errors.append(error)
        if len(errors) == len(owners):
            raise errors[0]
    return found
