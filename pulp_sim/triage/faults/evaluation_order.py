"""Finds a result that depends on the order in which operands or arguments are evaluated.

Each expression in which the order could matter is rewritten to evaluate its operands into temporaries, once
from left to right and once from right to left.
"""

import bisect
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pulp_sim.build.objects import Unit
from pulp_sim.model.site import Frame
from pulp_sim.triage.evidence import Fault
from pulp_sim.triage.faults import syntax
from pulp_sim.triage.faults.syntax import Node, Source, Sources, Span
from pulp_sim.triage.faults.unspecified import differing_variant, is_right_with

_UNORDERED = ("CallExpr", "BinaryOperator", "CompoundAssignOperator", "UnaryOperator")
_SEQUENCING = ("&&", "||", ",")
_INTEGER_TYPE = re.compile(r"((un)?signed ?|char|short|int|long ?)+|_Bool")


class _Expression(NamedTuple):
    file: Source
    span: Span
    operands: list[Node]
    where: Frame


def dependence(sources: Sources) -> tuple[Fault, ...]:
    expressions = [each for file in sources.files for each in _expressions(file)]
    if not expressions:
        return ()

    def units(count: int, backwards: bool) -> list[Unit]:
        return [_in_order(file, expressions[:count], backwards) for file in sources.files]

    differing = differing_variant(
        sources, [units(len(expressions), backwards) for backwards in (False, True)]
    )
    if differing is None:
        return ()
    backwards, original = differing == 1, is_right_with(sources, units(0, False))
    first = bisect.bisect_left(
        range(1, len(expressions)),
        True,
        key=lambda n: is_right_with(sources, units(n, backwards)) != original,
    )
    message = "the result depends on the order of evaluation of operands or arguments, which C leaves open"
    return (Fault("a build with another order of evaluation", message, expressions[first].where, False),)


def _is_call(node: Node) -> bool:
    return node["kind"] == "CallExpr" and not (syntax.callee(node) or "").startswith("__builtin_")


def _has_effect(node: Node) -> bool:
    return _is_call(node) or syntax.is_store(node)


def _operands(node: Node) -> Iterator[Node]:
    """The values that the node needs. Those of `a[i]->x` are the values that its address needs."""
    for child in syntax.children(node):
        if child["kind"] == "CompoundLiteralExpr":
            continue
        if child.get("valueCategory") == "lvalue" or child.get("castKind") == "ArrayToPointerDecay":
            yield from _operands(child)
        elif any(syntax.is_load(part) or _has_effect(part) for part in syntax.evaluated(child)):
            yield child


def _expressions(file: Source) -> Iterator[_Expression]:
    for function in file.users_functions:
        for node in syntax.evaluated(function):
            is_unordered = node["kind"] in _UNORDERED and node.get("opcode") not in _SEQUENCING
            is_builtin = node["kind"] == "CallExpr" and not _is_call(node)
            if (
                (is_unordered or syntax.is_load(node))
                and node["valueCategory"] == "prvalue"
                and not is_builtin
            ):
                operands = list(_operands(node))
                parts = (part for operand in operands for part in syntax.evaluated(operand))
                if len(operands) > 1 and any(map(_has_effect, parts)):
                    yield _Expression(file, syntax.span(node), operands, file.frame(node, function))


def _in_order(file: Source, expressions: Sequence[_Expression], backwards: bool) -> Unit:
    chosen = sorted((e for e in expressions if e.file is file), key=lambda e: (e.span[0], -e.span[1]))

    def text(start: int, end: int) -> str:
        pieces = []
        for expression in chosen:
            if start <= expression.span[0] and expression.span[1] <= end:
                pieces += [file.text[start : expression.span[0]], with_temporaries(expression)]
                start = expression.span[1]
        return "".join([*pieces, file.text[start:end]])

    def with_temporaries(expression: _Expression) -> str:
        definitions, pieces, done = [], [], expression.span[0]
        for operand in expression.operands:
            (start, end), kind = syntax.span(operand), syntax.type_name(operand)
            name = f"__operand_{start}_{end}"
            # A bit-field cannot initialise an __auto_type.
            kind = kind if _INTEGER_TYPE.fullmatch(kind) else "__auto_type"
            definitions.append(f"{kind} {name} = ({text(start, end)});")
            pieces += [file.text[done:start], f" {name} "]
            done = end
        ordered = reversed(definitions) if backwards else definitions
        return "".join(["({", *ordered, *pieces, file.text[done : expression.span[1]], ";})"])

    return file.unit_with(text(0, len(file.text))) if chosen else file.unit
