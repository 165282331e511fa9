"""A preprocessed C file and clang's syntax tree of it, for the checks that read or rewrite the source."""

import bisect
import functools
import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pulp_sim.build import flags, tools
from pulp_sim.build.objects import Unit
from pulp_sim.model.site import Frame
from pulp_sim.support.errors import BuildError
from pulp_sim.triage.edited import COMPILE_SECONDS, ENCODING, EditedUnit, is_c, translated
from pulp_sim.triage.trials import Workload

Node = dict[str, Any]  # as in clang's -ast-dump=json
Span = tuple[int, int]

_LINE_MARKER = re.compile(r'^# (\d+) "(.*)".*\n', re.MULTILINE)
_PRELUDE = re.compile(
    r'^# 1 "[^\n]*/pulp_sim/prelude\.h" 1.*?^# \d+ "<[a-z -]+>" 2\n', re.MULTILINE | re.DOTALL
)
# The operands of these are not evaluated when the program runs, or not all of them.
_NOT_EVALUATED = ("UnaryExprOrTypeTraitExpr", "GenericSelectionExpr", "ChooseExpr", "ConstantExpr")


class Source:
    """One C file after preprocessing. Its methods raise BuildError if the compiler fails."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self._system = ("<", *map(str, flags.system_folders(unit.compiler)))

    @functools.cached_property
    def text(self) -> str:
        return translated(self.unit, "-E")

    @functools.cached_property
    def _markers(self) -> list[re.Match[str]]:
        return list(_LINE_MARKER.finditer(self.text))

    @functools.cached_property
    def users_text(self) -> str:
        """The text without what came from system headers."""
        ends = [*(marker.start() for marker in self._markers[1:]), len(self.text)]
        parts = zip(self._markers, ends, strict=False)
        return "".join(self.text[m.end() : end] for m, end in parts if not _file(m).startswith(self._system))

    @functools.cached_property
    def declarations(self) -> list[Node]:
        """Everything at file scope. The unit's compiler must be clang."""
        with tools.workspace() as folder:
            (folder / "unit.i").write_text(self.text, ENCODING)
            command = [*flags.command_line(self.unit.compiler, self.unit.flags), "-w", "-fsyntax-only"]
            dump = tools.run(
                [*command, "-Xclang", "-ast-dump=json", folder / "unit.i"], seconds=COMPILE_SECONDS
            )
        try:
            return [node for node in children(json.loads(dump)) if not node.get("isImplicit")]
        except (ValueError, RecursionError) as error:
            raise BuildError(f"cannot read the syntax tree of {self.unit.source}: {error}") from None

    @property
    def users_declarations(self) -> list[Node]:
        return [node for node in self.declarations if self.is_users(node)]

    @property
    def users_functions(self) -> list[Node]:
        return [node for node in self.users_declarations if is_function_definition(node)]

    def _marker_before(self, node: Node) -> re.Match[str]:
        return self._markers[bisect.bisect_right(self._markers, span(node)[0], key=re.Match.end) - 1]

    def is_users(self, node: Node) -> bool:
        return not _file(self._marker_before(node)).startswith(self._system)

    def frame(self, node: Node, function: Node) -> Frame:
        marker = self._marker_before(node)
        line = int(marker[1]) + self.text.count("\n", marker.end(), span(node)[0])
        return Frame(function["name"], _file(marker), line)

    def text_of(self, node: Node) -> str:
        """On one line, so that a copy of it shifts no line numbers."""
        return _LINE_MARKER.sub("", self.text[slice(*span(node))]).replace("\n", " ")

    def unit_with(self, text: str, like: Unit | None = None) -> Unit:
        """The unit that builds an edited copy of `self.text`. The build includes the prelude again."""
        return EditedUnit.of(like or self.unit, _PRELUDE.sub("", text, count=1))

    def unit_with_wrappers(self, wrappers: Mapping[Span, tuple[str, str]], like: Unit) -> Unit:
        """The unit in which each span has one text before it and another after it. Spans may nest."""
        inserts = [(start, 1, -end, before) for (start, end), (before, _) in wrappers.items()]
        inserts += [(end, 0, -start, after) for (start, end), (_, after) in wrappers.items()]
        pieces, done = [], 0
        for offset, _, _, insert in sorted(inserts):
            pieces += [self.text[done:offset], insert]
            done = offset
        return self.unit_with("".join([*pieces, self.text[done:]]), like)


class Sources:
    """The C files of a workload as the bundled clang sees them at -O0. Each is parsed at most once."""

    def __init__(self, workload: Workload) -> None:
        self.workload, self.recipe = workload, workload.plain_clang
        units = workload.units(self.recipe)
        self.files = [Source(unit) for unit in units if is_c(unit)]
        self.assembly = [unit for unit in units if not is_c(unit)]


def _file(marker: re.Match[str]) -> str:
    return os.fsdecode(marker[2].encode(ENCODING).decode("unicode_escape").encode(ENCODING))


def children(node: Node) -> list[Node]:
    return [child for child in (*node.get("array_filler", ()), *node.get("inner", ())) if "kind" in child]


def span(node: Node) -> Span:
    begin, end = node["range"]["begin"], node["range"]["end"]
    return begin.get("offset", 0), end.get("offset", 0) + end.get("tokLen", 0)


def type_name(node: Node) -> str:
    kind = node.get("type", {})
    return str(kind.get("desugaredQualType") or kind.get("qualType", ""))


def is_function_definition(node: Node) -> bool:
    return node["kind"] == "FunctionDecl" and any(c["kind"] == "CompoundStmt" for c in children(node))


def is_load(node: Node) -> bool:
    return node.get("castKind") == "LValueToRValue"


def is_store(node: Node) -> bool:
    return node["kind"] == "CompoundAssignOperator" or node.get("opcode") in ("=", "++", "--")


def bare(node: Node) -> Node:
    """An expression without its parentheses."""
    return bare(children(node)[0]) if node["kind"] == "ParenExpr" else node


def callee(call: Node) -> str | None:
    """The name of the function that a call expression calls, or None for a call through a pointer."""
    node = children(call)[0]
    while node["kind"] in ("ImplicitCastExpr", "ParenExpr"):
        node = children(node)[0]
    target = node.get("referencedDecl", {})
    return str(target["name"]) if target.get("kind") == "FunctionDecl" else None


def evaluated(root: Node) -> Iterator[Node]:
    """A node and all below it that is evaluated at run time, in the order of the source."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        is_static = node["kind"] == "VarDecl" and node.get("storageClass") == "static"
        if node["kind"] not in _NOT_EVALUATED and not is_static:
            pending += reversed(children(node))
