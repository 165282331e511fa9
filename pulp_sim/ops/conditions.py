"""Conditions on a case, as --exclude takes them and as the fuzzer's patterns state them."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from pulp_sim.model.case import Case, Params
from pulp_sim.model.variation import Setting
from pulp_sim.ops.call_conditions import Trait, as_terms, is_about_alignment, trait_named
from pulp_sim.ops.op import STEPS, Op
from pulp_sim.ops.pins import allowed_values, tensor_and_trait
from pulp_sim.ops.ranges import domains_of
from pulp_sim.ops.settings import settings_in
from pulp_sim.support.errors import Error, unknown

Term = Callable[[Case], bool]

_RELATIONS = {"!=": operator.ne, "<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_TERM = re.compile(
    r"([A-Za-z_][\w\[\]]*)\s*(?:%\s*([1-9]\d{0,8})\s*)?(!=|<=|>=|==|=|<|>)\s*([-+\w.,\[\]]+?),?(?:\s+|$)"
)
_NUMBER = re.compile(r"-?\d{1,12}(\.\d{1,20})?(e[-+]?\d{1,2})?")


class Condition(NamedTuple):
    terms: Sequence[Term]
    is_about_alignment: bool

    def holds(self, case: Case) -> bool:
        return all(term(case) for term in self.terms)


def is_condition(text: str) -> bool:
    return bool(set(text) & set("=<>")) or as_terms(text) != text


def condition_on(op: Op, text: str, fields: Mapping[str, Setting] = {}) -> Condition:
    """Terms such as stride>1, n%4!=0, h=1..3 or step=forward, which must all hold."""
    terms: list[Term] = []
    rest, has_alignment = as_terms(text.strip()), False
    while rest := rest.removeprefix("and ").lstrip():
        spellings = ((form, holds) for name, holds in op.conditions.items() for form in (f"({name})", name))
        if named := max(
            (each for each in spellings if rest.startswith(each[0])),
            key=lambda each: len(each[0]),
            default=None,
        ):
            terms.append(_of_shape(named[1]))
            rest = rest[len(named[0]) :].lstrip()
        elif match := _TERM.match(rest):
            trait = trait_named(op, match[1], fields)
            terms.append(_of_call(trait, *match.groups()) if trait else _term(op, *match.groups()))
            has_alignment |= is_about_alignment(op, match[1])
            rest = rest[match.end() :]
        else:
            raise Error(f"cannot read the condition {rest!r:.60}; write terms such as stride>1 or n%4!=0")
    return Condition(terms, has_alignment)


def _of_shape(holds: Callable[[Params], bool]) -> Term:
    return lambda case: holds(case.params)


def _of_call(trait: Trait, name: str, unit: str | None, sign: str, value: str) -> Term:
    if sign in ("=", "==", "!=") and not unit:
        values = (
            allowed_values(name, value) if tensor_and_trait(name)[1] == "memory" else settings_in(name, value)
        )
        return lambda case: any((each in values) == (sign != "!=") for each in trait(case))
    if not _NUMBER.fullmatch(value):
        raise Error(f"{name} {sign} needs a number, not {value!r:.40}")
    relation = _RELATIONS.get(sign, operator.eq)
    return lambda case: any(
        not isinstance(each, str) and relation(each % int(unit) if unit else each, float(value))
        for each in trait(case)
    )


def _numbers(op: Op, name: str) -> Callable[[Params], Sequence[Any]]:
    """A parameter's numbers, or the one that a part such as kh names."""
    for param in op.params:
        if name == param.name:
            return lambda p: p[name] if isinstance(p[name], tuple) else [p[name]]
        if name in param.part_names:
            owner, position = param.name, param.part_names.index(name)
            return lambda p: [p[owner][position]]
    raise Error(
        unknown(f"parameter of {op.name}", name, [n for p in op.params for n in (p.name, *p.part_names)])
    )


def _term(op: Op, name: str, unit: str | None, sign: str, value: str) -> Term:
    """A parameter of several numbers equals a value if all of them do, and differs from it if any does."""
    if name == "step" and all(param.name != name for param in op.params):
        if value not in STEPS or sign not in ("=", "==", "!="):
            raise Error(unknown("step", value, STEPS))
        return lambda case: (case.step == value) == (sign != "!=")
    left, param = _numbers(op, name), next((each for each in op.params if each.name == name), None)
    if param and not unit and sign in ("=", "==", "!=") and (param.choices or not value[0].isalpha()):
        domains = domains_of(param, value)
        return lambda case: all(map(operator.contains, domains, left(case.params))) == (sign != "!=")
    if param and isinstance(param.default, str):
        raise Error(f"{name} is no number, so it can only be = or != a value")
    right = (lambda p: [float(value)]) if _NUMBER.fullmatch(value) else _numbers(op, value)
    relation = _RELATIONS.get(sign, operator.eq)
    return lambda case: any(
        relation(a % int(unit) if unit else a, b) for a in left(case.params) for b in right(case.params)
    )


def exclusions_of(
    ops: Sequence[Op], every: Sequence[Op], texts: Sequence[str], fields: Mapping[str, Setting]
) -> dict[str, list[Condition]]:
    """By operator. A text that begins with an operator's name is for that one, and others for each that they
    fit."""
    found: dict[str, list[Condition]] = {op.name: [] for op in ops}
    for text in texts:
        first, rest = [*re.split(r"[:\s]+", text.strip(), maxsplit=1), ""][:2]
        meant = [op for op in every if op.name == first]
        errors = []
        for op in (candidates := list(dict.fromkeys(meant or [*ops, *every]))):
            try:
                found.setdefault(op.name, []).append(condition_on(op, rest if meant else text, fields))
            except Error as error:
                errors.append(error)
        if len(errors) == len(candidates):
            raise Error(f"--exclude {text!r}: {errors[0]}")
    return found
