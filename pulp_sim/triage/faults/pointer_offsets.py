"""Finds pointer arithmetic with an offset that is larger than any object can be.

UBSan sees only arithmetic that wraps around. GCC also takes an offset of 2 GiB or more as negative, so it can
change a comparison that UBSan has no objection to.
"""

from pulp_sim.build.objects import Unit
from pulp_sim.findings.kinds import Kind
from pulp_sim.triage.evidence import Fault
from pulp_sim.triage.faults import syntax
from pulp_sim.triage.faults.syntax import Node, Source, Sources
from pulp_sim.triage.trials import UNCHECKED

_LIMIT = 1 << 28  # bytes; more than L1 and L2 together


def overflows(sources: Sources) -> tuple[Fault, ...] | None:
    workload, units = sources.workload, [*map(_with_traps, sources.files), *sources.assembly]
    checked = workload.trial(sources.recipe, UNCHECKED, units=units, target=workload.roomy_target).result
    original = workload.trial(sources.recipe, UNCHECKED).result
    if (
        checked is None
        or original is None
        or any(f.kind is Kind.ILLEGAL_INSTRUCTION for f in original.findings)
    ):
        return None
    message = "pointer overflow: the offset is larger than any object"
    return tuple(
        Fault("the check of pointer offsets", message, next(iter(finding.site.frames), None))
        for finding in checked.findings
        if finding.kind is Kind.ILLEGAL_INSTRUCTION
    )


def _is_pointer(node: Node) -> bool:
    return syntax.type_name(node).endswith(
        ("*", "*const", "*restrict", "*volatile")
    ) or "(*)" in syntax.type_name(node)


def _with_traps(file: Source) -> Unit:
    wrappers = {}
    for node in (node for function in file.users_functions for node in syntax.evaluated(function)):
        operands = syntax.children(node)
        is_sum = node["kind"] == "ArraySubscriptExpr" or node.get("opcode") in ("+", "-", "+=", "-=")
        if is_sum and sorted(map(_is_pointer, operands)) == [False, True]:
            offset, pointer = sorted(operands, key=_is_pointer)
            most = f"(long long)({_LIMIT} / (sizeof *({file.text_of(pointer)}) ?: 1))"
            wrappers[syntax.span(offset)] = (
                "({ long long __offset = (",
                f"); if (__builtin_llabs(__offset) >= {most}) __builtin_trap(); __offset; }})",
            )
    return file.unit_with_wrappers(wrappers, file.unit)
