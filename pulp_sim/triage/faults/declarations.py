"""Finds a function or variable that one file declares with other number types than another defines it with.

This sees what the check of calls cannot, such as `double *` for `float *`. It does not know whether the
difference matters, so it is asked only when the source is the likely cause.
"""

import re
from collections.abc import Iterator

from pulp_sim.triage.evidence import Fault
from pulp_sim.triage.faults import syntax
from pulp_sim.triage.faults.syntax import Node, Source, Sources

_NUMBER_WORDS = {"float", "double", "char", "short", "int", "long", "signed", "unsigned", "_Bool"}
_QUALIFIERS = re.compile(r"\b(const|volatile|restrict|__restrict)\b|__attribute__.*|\[\d*\]")


def conflicts(sources: Sources) -> tuple[Fault, ...]:
    shared = [(file, node, _parts(file, node)) for file in sources.files for node in _external(file)]
    definitions = {node["name"]: (node, parts) for _, node, parts in shared if _is_definition(node)}
    for file, node, parts in shared:
        if node.get("isUsed") and node["name"] in definitions:
            definition, true_parts = definitions[node["name"]]
            if any(a and b and a != b for a, b in zip(parts, true_parts, strict=False)):
                what = "prototype" if node["kind"] == "FunctionDecl" else "declaration"
                message = (
                    f"a wrong {what}: {node['name']} is declared as `{syntax.type_name(node)}`, "
                    f"and defined as `{syntax.type_name(definition)}`"
                )
                return (Fault("the comparison of declarations", message, file.frame(node, node)),)
    return ()


def _external(file: Source) -> Iterator[Node]:
    nodes = [node for node in file.users_declarations if node["kind"] in ("FunctionDecl", "VarDecl")]
    static = {node["name"] for node in nodes if node.get("storageClass") == "static"}
    return (node for node in nodes if node["name"] not in static)


def _is_definition(node: Node) -> bool:
    is_variable = node["kind"] == "VarDecl" and node.get("storageClass") != "extern"
    return is_variable or syntax.is_function_definition(node)


def _parts(file: Source, node: Node) -> list[list[str] | None]:
    """The words of the result and of each parameter, or None for one that is no number or pointer to one."""
    aliases = {n["name"]: syntax.type_name(n) for n in file.declarations if n["kind"] == "TypedefDecl"}
    text = re.sub(r"\w+", lambda word: aliases.get(word[0], word[0]), syntax.type_name(node))
    parts = [re.findall(r"\w+|\*", part) for part in re.split(r"[(,]", _QUALIFIERS.sub("", text))]
    # An int and a long are the same here.
    return [
        ["int" if word == "long" else word for word in part] if {*part} - {"*"} <= _NUMBER_WORDS else None
        for part in parts
    ]
