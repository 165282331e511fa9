"""A small reducer for C. It parses only brackets and semicolons, and the test rejects what it breaks."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pulp_sim.build import tools

_TOKEN = re.compile(r'^[ \t]*#(?:\\\n|.)*|"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])*\'|[{}();]', re.MULTILINE)
_CALL = r"\w+\((?:[^()]|\([^()]*\))*\)"
_OPERAND = rf"!?(?:{_CALL}|\((?:[^()]|\([^()]*\))*\)|[\w.]+(?:\[[^\[\]]*\]|[.]\w+|->\w+)*)"
_OPERATOR = r"(?:\|\||&&|[-+|^*]|[!=]=)"
# Smaller edits, as (what to match, what to put there), for when no whole statement can go.
_SIMPLIFICATIONS = [
    (rf"\s{_OPERATOR}\s+{_OPERAND}(?:\s[!=]=\s{_OPERAND})?", ""),
    (rf"(?<![\w.]){_OPERAND}(?:\s[!=]=\s{_OPERAND})?\s+{_OPERATOR}\s", ""),
    (rf"(?<=[=,(?:+] ){_CALL}", "0"),
    (r", *\**\w+(?:\[[^\]]*\])*(?: = [^,;{]+)?(?=[,;])", ""),
    (r"\b(?:for|if|while)\s*\((?:[^()]|\([^()]*\))*\)", ""),
    (r"^#if.*\n(?:(?!#if|#endif).*\n)*#endif.*", ""),
    (r"^#if.*\n((?:(?!#if|#endif|#else).*\n)*)#endif.*", r"\1"),
]


class Edit(NamedTuple):
    start: int
    end: int
    replacement: str = ""

    def applied_to(self, text: str) -> str:
        return without_dead_code(text[: self.start] + self.replacement + text[self.end :])


def tidy(text: str) -> str:
    return re.sub(r"[ \t]*\n\s*\n|[ \t]+\n", "\n", text).lstrip("\n")


def laid_out(text: str) -> str:
    """Puts each statement on its own line, indented by its depth, because C-Vise scrambles whitespace."""
    lines: list[str] = []
    start = depth = parentheses = 0
    for token in _TOKEN.finditer(text):
        kind = token[0].lstrip()[0]
        parentheses += (kind == "(") - (kind == ")")
        if kind in "#;{}" and not parentheses:
            piece, start = text[start : token.end()].strip(), token.end()
            depth -= kind == "}"
            if lines and kind == ";" and lines[-1].endswith("}") and re.fullmatch(r"\w*;", piece):
                lines[-1] += piece.rjust(len(piece) + (piece != ";"))
            else:
                lines.append(
                    piece if kind == "#" else "    " * depth + re.sub(r"\s*\n\s*|(?<=\))  +", " ", piece)
                )
            depth += kind == "{"
    return "\n".join([*lines, text[start:].strip()]).rstrip() + "\n"


def _blocks(text: str) -> list[list[tuple[int, int]]]:
    """For the file and for each pair of braces, the spans of the declarations or statements in it."""
    blocks: list[list[tuple[int, int]]] = [[]]
    open_blocks, starts, depths = [blocks[0]], [0], [0]
    for token in _TOKEN.finditer(text):
        kind = token[0].lstrip()[0]
        depths[-1] += (kind == "(") - (kind == ")")
        if kind == "{":
            blocks.append([])
            open_blocks, starts, depths = [*open_blocks, blocks[-1]], [*starts, token.end()], [*depths, 0]
        elif kind == "}" and len(open_blocks) > 1:
            open_blocks, starts, depths = open_blocks[:-1], starts[:-1], depths[:-1]
        goes_on = kind == "}" and re.compile(r"[ \t]*(?:[;,]|\w+\s*[;,\[=])|\s*else\b").match(
            text, token.end()
        )
        if kind in "#;}" and not depths[-1] and not goes_on:
            open_blocks[-1].append((starts[-1], token.end()))
            starts[-1] = token.end()
    return blocks


def _declared(item: str) -> set[str] | None:
    """The names that a declaration at file scope brings in. None if that is not plain to see."""
    if item.lstrip().startswith("#"):
        macro = re.match(r"\s*#\s*define\s+(\w+)", item)
        return {macro[1]} if macro else None
    outline, replaced = item, 1
    while replaced:
        outline, replaced = re.subn(r"\([^(){}]*\)|\{[^(){}]*\}|\[[^][(){}]*\]", "@", outline)
    names = set(re.findall(r"(\w+)\s*[@=,;]", outline)) - {"__attribute__", "struct", "union"}
    return None if "enum" in outline or "(*" in item.partition("{")[0] else names or None


def _live(text: str) -> list[tuple[int, int]]:
    """The spans at file scope that main() needs, the nearest to it first."""
    items = {span: _declared(text[span[0] : span[1]]) for span in _blocks(text)[0]}
    live = [span for span, names in items.items() if names and "main" in names]
    live += [span for span, names in items.items() if names is None]
    for start, end in live:  # the list grows during the loop
        used = set(re.findall(r"\w+", text[start:end]))
        live += [span for span, names in items.items() if names and names & used and span not in live]
    return live


def without_dead_code(text: str) -> str:
    return tidy("".join(text[start:end] for start, end in sorted(_live(text))) + "\n")


def _removals(text: str) -> list[Edit]:
    """Runs of statements to delete. main() is first, since deleting a call deletes all that only it used."""
    live, edits = _live(text), []
    for start, end in live:
        for block in _blocks(text[start:end])[1:]:
            length = len(block)
            while length:
                runs = (block[first : first + length] for first in range(0, len(block), length))
                edits += [Edit(start + run[0][0], start + run[-1][1]) for run in runs]
                length //= 2
    return list(dict.fromkeys([*edits, *(Edit(*span) for span in live)]))


def _simplifications(text: str) -> list[Edit]:
    return [
        Edit(found.start(), found.end(), found.expand(replacement))
        for pattern, replacement in _SIMPLIFICATIONS
        for found in re.finditer(pattern, text, re.MULTILINE)
    ]


def cut_down(text: str, still_fails: Callable[[str], bool], in_time: Callable[[], bool]) -> Iterator[str]:
    """Yields smaller and smaller texts that still show the fault."""
    if still_fails(lean := without_dead_code(text)):
        yield (text := lean)
    before = None
    while text != before and in_time():
        before = text
        for edits_of in (_removals, _simplifications):
            refused: set[tuple[str, str]] = set()
            while in_time() and (fresh := _untried(edits_of(text), text, refused)[: tools.processors()]):
                candidates = [edit.applied_to(text) for edit in fresh]
                verdicts = tools.in_parallel(lambda c, now=text: c != now and still_fails(c), candidates)  # type: ignore[misc]
                refused |= {_identity(edit, text) for edit, ok in zip(fresh, verdicts, strict=True) if not ok}
                if any(verdicts):
                    yield (text := candidates[verdicts.index(True)])


def _identity(edit: Edit, text: str) -> tuple[str, str]:
    """A key for an edit that stays the same when other parts of the text are deleted."""
    return text[max(0, edit.start - 20) : edit.start], text[edit.start : edit.end]


def _untried(edits: Sequence[Edit], text: str, refused: set[tuple[str, str]]) -> list[Edit]:
    return [edit for edit in edits if _identity(edit, text) not in refused]
