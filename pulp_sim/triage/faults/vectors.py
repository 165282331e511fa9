"""Makes accesses through vector types visible to clang's type sanitizer.

clang lets a vector alias anything, so its sanitizer ignores them. GCC lets a vector alias only its element
type, unless it is declared `may_alias`. So each such access is edited to read its lanes as that type first.
"""

from collections.abc import Collection

from pulp_sim.build.objects import Unit
from pulp_sim.triage.faults import syntax
from pulp_sim.triage.faults.syntax import Node, Source

_BEFORE = "(*({ __auto_type __vector = &("
_AFTER = (
    "); for (unsigned __lane = 0; __lane < sizeof *__vector / sizeof (*__vector)[0]; __lane++)"
    " (void)((volatile __typeof__((*__vector)[0]) *)__vector)[__lane];"
    " void __pulp_sim_vector(const volatile void *); __pulp_sim_vector(__vector); __vector; }))"
)
_ACCESSES = ("DeclRefExpr", "UnaryOperator", "ArraySubscriptExpr", "MemberExpr")


def with_lane_reads(file: Source, sanitized: Unit) -> Unit:
    """`sanitized` is the same file with the sanitizer's flags."""
    exempt = _may_alias_types(file)
    wrappers = {}
    for function in file.users_functions:
        nodes = list(syntax.evaluated(function))
        # To take the address of `*p` or `p[i]` is no access. A variable has its type in any case.
        addressed = {
            syntax.bare(syntax.children(node)[0])["id"] for node in nodes if node.get("opcode") == "&"
        }
        for node in nodes:
            if _is_vector_access(node, exempt) and (
                node["kind"] == "DeclRefExpr" or node["id"] not in addressed
            ):
                wrappers[syntax.span(node)] = _BEFORE, _AFTER
    return file.unit_with_wrappers(wrappers, sanitized) if wrappers else sanitized


def _may_alias_types(file: Source) -> set[str]:
    exempt: set[str] = set()
    for node in (node for each in file.declarations for node in syntax.evaluated(each)):
        if node["kind"] == "TypedefDecl":
            is_marked = any(child["kind"] == "MayAliasAttr" for child in syntax.children(node))
            if is_marked or node["type"].get("typeAliasDeclId") in exempt:
                exempt.add(node["id"])
    return exempt


def _is_vector_access(node: Node, exempt: Collection[str]) -> bool:
    if node["kind"] not in _ACCESSES or node.get("valueCategory") != "lvalue":
        return False
    name = syntax.type_name(node)
    is_vector = "__vector_size__" in name and not any(mark in name.rpartition(")))")[2] for mark in "*[(")
    # A union may be read as any of its members.
    in_union = any(
        syntax.type_name(part).removeprefix("const ").startswith("union ") for part in syntax.evaluated(node)
    )
    return is_vector and not in_union and node["type"].get("typeAliasDeclId") not in exempt
