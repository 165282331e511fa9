"""An identity in a form that outlives its line numbers, and which fault of today an earlier one is.

A line is kept as a statement in the text of its file. A diff of the two texts then says where it has gone.
"""

import contextlib
import difflib
import functools
import itertools
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from pulp_sim.findings.identity import Identity
from pulp_sim.support.errors import Error
from pulp_sim.support.files import SOURCE_LIMIT, read_limited
from pulp_sim.support.text import tightened

_TOKEN = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|\n|\S""", re.DOTALL)
_NAME = re.compile(r"\b[A-Za-z_]\w*")
_CONTINUED_AFTER = frozenset("+-*/%&|^=?,\\")
_LONGEST_STATEMENT = 400  # characters; a longer one is a table of data

Text = str  # a file's statements, one to a line, without comments, braces and layout


class Anchor(NamedTuple):
    text: Text  # empty if the file cannot be read
    statement: int  # its position in the text, or without one the number of the line
    function: str

    @property
    def code(self) -> str:
        return _statements(self.text)[self.statement] if self.text else f"line {self.statement}"


class Fault(NamedTuple):
    """An identity with anchors for lines. Without a detail it is vague: a None then stands for anything."""

    kind: str | None
    detail: str | None
    buffer: str | None
    anchors: tuple[Anchor, ...]


@functools.lru_cache(256)
def _statements(text: Text) -> list[str]:
    return text.split("\n")


def _joined(tokens: Iterable[str]) -> str:
    return tightened(" ".join(tokens))[:_LONGEST_STATEMENT]


@functools.lru_cache(256)
def _parsed(content: bytes) -> tuple[Text, list[int]]:
    """The text, and for each line the position of its statement."""
    statements, positions, tokens, depth, last = list[str](), [0], list[str](), 0, ""
    for token in _TOKEN.findall(content.decode("utf-8-sig", "replace") + "\n"):
        positions += [len(statements)] * token.count("\n")
        if token == "\n":
            if tokens and (last in ";{}" or (depth <= 0 and last not in _CONTINUED_AFTER)):
                statements.append(_joined(tokens))
                tokens, depth = [], 0
        elif not token.startswith(("/*", "//")):
            last, depth = token, depth + (token in "([") - (token in ")]")
            tokens += [token] * (token not in "{}")
    return "\n".join([*statements, _joined(tokens)]), positions


class Sources:
    """The files of a build, read at once: a worker may have no access to them, and they may be edited."""

    def __init__(self, files: Iterable[str] = ()) -> None:
        self._contents: dict[str, bytes] = {}
        self._faults: dict[Identity, Fault] = {}
        for file in files:
            self._content(file)

    def _content(self, file: str) -> bytes:
        if file not in self._contents:
            self._contents[file] = b""
            with contextlib.suppress(Error):
                self._contents[file] = read_limited(file, SOURCE_LIMIT)
        return self._contents[file]

    def _anchor(self, file: str, line: int, function: str) -> Anchor:
        text, positions = _parsed(self._content(file))
        return (
            Anchor(text, positions[line], function)
            if text and line < len(positions)
            else Anchor("", line, function)
        )

    def fault_of(self, identity: Identity) -> Fault:
        if identity not in self._faults:
            anchors = tuple(dict.fromkeys(self._anchor(*line) for line in identity.lines))
            self._faults[identity] = Fault(str(identity.kind), identity.detail, identity.buffer, anchors)
        return self._faults[identity]


class _Diff(NamedTuple):
    pairs: dict[int, int]  # where each statement has gone, unless it was edited or removed
    arrived: set[int]
    renamed: dict[str, str]
    gone: set[str]  # names


@functools.lru_cache(256)
def _diff(before: Text, after: Text) -> _Diff:
    """It pairs equal statements, then those that have moved past others, then those with other names."""
    old, new, pairs = _statements(before), _statements(after), dict[int, int]()
    for view in str, functools.partial(_NAME.sub, "_"):
        while True:
            left, right = (
                sorted(set(range(len(old))) - set(pairs)),
                sorted(set(range(len(new))) - set(pairs.values())),
            )
            matcher = difflib.SequenceMatcher(
                None, [view(old[n]) for n in left], [view(new[n]) for n in right]
            )
            if not (blocks := matcher.get_matching_blocks()[:-1]):
                break
            pairs |= {left[a + n]: right[b + n] for a, b, size in blocks for n in range(size)}
    old_names, new_names = (set(_NAME.findall(text)) for text in (before, after))
    renamed = {
        was: now
        for one, other in pairs.items()
        for was, now in zip(_NAME.findall(old[one]), _NAME.findall(new[other]), strict=True)
        if was not in new_names or now not in old_names
    }
    return _Diff(pairs, set(pairs.values()), renamed, old_names - new_names)


def _anchor_distance(old: Anchor, new: Anchor, lines_may_differ: bool) -> float | None:
    """None if it is another place. An edited statement is nearer, the more of it is left."""
    diff = _diff(old.text, new.text) if old.text and new.text else _Diff({}, set(), {}, set())
    if diff.pairs.get(old.statement) == new.statement:
        return 0 if old.function == new.function else 1 if old.function in diff.gone else None
    is_edited = old.statement not in diff.pairs and new.statement not in diff.arrived
    if diff.renamed.get(old.function, old.function) == new.function and (is_edited or lines_may_differ):
        return 3 - difflib.SequenceMatcher(None, old.code, new.code).ratio()
    return None


def _is_renamed(old: Fault, new: Fault, was: str | None, now: str | None) -> bool:
    texts = itertools.product(*({anchor.text for anchor in each.anchors} for each in (old, new)))
    renamings = (_diff(*both).renamed for both in texts)
    return any(_NAME.sub(lambda name: each.get(name[0], name[0]), was or "") == now for each in renamings)  # noqa: B023


def _distance(old: Fault, new: Fault, lines_may_differ: bool) -> float | None:
    is_vague = old.detail is None
    if old.kind not in (new.kind, None):
        return None
    for was, now in (old.detail, new.detail), (old.buffer, new.buffer):
        if was != now and not (is_vague and was is None) and not _is_renamed(old, new, was, now):
            return None
    if len(old.anchors) != len(new.anchors) and not (is_vague and (old.anchors or old.kind)):
        return None
    found = []
    for anchors in itertools.permutations(new.anchors, len(old.anchors)):
        distances = [
            _anchor_distance(*both, lines_may_differ) for both in zip(old.anchors, anchors, strict=True)
        ]
        found += [sum(filter(None, distances))] * (None not in distances)
    return min(found, default=None)


@functools.lru_cache(1024)
def predecessors(
    before: Sequence[Fault], now: Collection[Fault], lines_may_differ: bool
) -> dict[Fault, Fault]:
    """For each fault of today, the earlier one that it is. None of those stands for two places.

    `lines_may_differ` is for another compiler, which may give an access to another line of its function.
    """
    found = {fault: fault for fault in set(before).intersection(now)}
    taken = dict(found)
    old, new = ([fault for fault in side if fault not in found] for side in (before, now))
    candidates = ((_distance(*pair, lines_may_differ), pair) for pair in itertools.product(old, new))
    for _, (was, fault) in sorted(
        (each for each in candidates if each[0] is not None), key=lambda c: c[0] or 0
    ):
        first = taken.get(was)
        is_free = not first or (
            was.detail is None and (not was.anchors or set(first.anchors) & set(fault.anchors))
        )
        if is_free and fault not in found:
            found[fault], taken[was] = was, first or fault
    return found
