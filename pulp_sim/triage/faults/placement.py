"""Finds a result that depends on where the compiler puts objects, as a comparison of their addresses does.

The objects are moved by editing the LLVM IR of an unoptimised build, which leaves the code as it is.
"""

import re

from pulp_sim.triage.edited import EditedUnit, llvm_ir
from pulp_sim.triage.evidence import Fault
from pulp_sim.triage.faults.syntax import Sources
from pulp_sim.triage.faults.unspecified import differing_variant

_GLOBAL = re.compile(
    r"^@(?!llvm\.)(?P<name>[\w.$]+) = (?!extern)(?P<definition>.*?)"
    r'(?:, section "(?P<section>\.[^"]*)")?, align (?P<alignment>\d+)(?P<rest>(?:, !.*)?)\n',
    re.MULTILINE,
)
_FUNCTION = re.compile(r"^define .*?^}\n", re.MULTILINE | re.DOTALL)
_LOCALS = re.compile(r"(?:^  %[A-Za-z_.][\w.]* = alloca [^%\n]*(?:%[su][\w.]+[^%\n]*)?\n)+", re.MULTILINE)
_LOCAL_AGGREGATE = re.compile(r"^  (%[\w.]+) = alloca ([\[%].*), align (\d+)$", re.MULTILINE)
_GLOBAL_BOUNDARY = 64
_STACK_BOUNDARY = 16


def dependence(sources: Sources) -> tuple[Fault, ...]:
    # Equal string literals need not be one object, so the variants keep them apart.
    modules = [(file.unit, llvm_ir(file.unit, "-fwritable-strings")) for file in sources.files]
    variants = [
        [EditedUnit.of(unit, _moved(text, mirrored), is_llvm_ir=True) for unit, text in ordered]
        for mirrored, ordered in ((False, modules), (True, modules[::-1]))
    ]
    if differing_variant(sources, variants) is None:
        return ()
    message = (
        "the result depends on the addresses of objects: their order or alignment is the compiler's choice"
    )
    return (Fault("a build with the objects in other places", message, None, False),)


def _moved(module: str, mirrored: bool) -> str:
    """The objects in their order and generously aligned, or else reversed and aligned no more than needed."""
    globals_ = [_placed(found, mirrored) for found in _GLOBAL.finditer(module)]
    module = _GLOBAL.sub("", module) + "".join(reversed(globals_) if mirrored else globals_)
    if mirrored:
        module = _FUNCTION.sub("", module) + "".join(reversed(_FUNCTION.findall(module)))
        module = _LOCALS.sub(lambda found: "".join(reversed(found[0].splitlines(keepends=True))), module)
    return _LOCAL_AGGREGATE.sub(lambda found: _aligned_local(found, mirrored), module)


def _placed(found: re.Match[str], barely_aligned: bool) -> str:
    if ', section "' in found["definition"]:  # a section that the program may walk as an array
        return found[0]
    # In one section the order of all objects is ours to choose, whether they are zero, constant or neither.
    section, alignment = f'section "{found["section"] or ".data.moved"}"', int(found["alignment"])
    size = alignment if barely_aligned else _GLOBAL_BOUNDARY
    gap = f"@{found['name']}.gap = internal global [{size} x i8] zeroinitializer, {section}"
    definition = re.sub(r"^common ", "weak ", found["definition"])
    placed = f"@{found['name']} = {definition}, {section}, align {alignment}{found['rest']}"
    return f"{gap}, align {_GLOBAL_BOUNDARY}\n{placed}\n"


def _aligned_local(found: re.Match[str], barely_aligned: bool) -> str:
    name, kind, alignment = found[1], found[2], int(found[3])
    if alignment >= _STACK_BOUNDARY or ", i32 %" in kind or name[1].isdigit():
        return found[0]
    gap = alignment if barely_aligned else 0
    room = f"  {name}.room = alloca {{ [{gap} x i8], {kind} }}, align {_STACK_BOUNDARY}"
    return f"{room}\n  {name} = getelementptr i8, ptr {name}.room, i32 {gap}"
