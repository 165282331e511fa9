"""The file of known findings. docs/ci.md describes its format."""

import base64
import json
import linecache
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pulp_sim.model.faults import is_outcome
from pulp_sim.model.finding import Finding
from pulp_sim.support.documents import field_of, read_document, write_document
from pulp_sim.support.errors import Error
from pulp_sim.support.files import StrPath

FORMAT = 1
_KIND = "known findings"
_LARGEST_EVIDENCE = 16 << 20


class Scope(NamedTuple):
    """What was tested: one step of an operator through one C function, or with all of them empty an app."""

    op: str = ""
    step: str = ""
    entry: str = ""
    variant: str = ""  # the macro that an audit has built it with


@dataclass(eq=False)
class Entry:
    """One known finding. It holds no line number, so it does not change when lines move."""

    scope: Scope
    kind: str
    message: str
    file: str | None
    places: list[str]  # its own first, and then those of its symptoms
    buffer: str | None = None
    pattern: str | None = None
    case: dict[str, Any] | None = None
    effect: str | None = None  # on that case

    def to_json(self) -> dict[str, Any]:
        content = self.scope._asdict() | asdict(self)
        return {name: value for name, value in content.items() if name != "scope" and value not in (None, "")}


@dataclass
class Evidence:
    """How things stood in a scope when its findings were recorded."""

    code: str  # a digest that comments, moved lines and the choice of compiler do not change
    compiler: str
    search: str  # a digest of the ranges and the settings
    passing: list[Any] = field(default_factory=list)  # cases, each as its parameters, its data and its seed


@dataclass
class Known:
    entries: list[Entry] = field(default_factory=list)
    evidence: dict[Scope, Evidence] = field(default_factory=dict)

    def save(self, path: StrPath) -> None:
        def order(entry: Entry) -> tuple[Any, ...]:
            return *entry.scope, entry.places, entry.kind, entry.message

        evidence = [
            {name: value for name, value in scope._asdict().items() if value}
            | asdict(each)
            | {"passing": _packed(each.passing)}
            for scope, each in sorted(self.evidence.items())
        ]
        findings = [entry.to_json() for entry in sorted(self.entries, key=order)]
        write_document(path, _KIND, FORMAT, {"findings": findings, "evidence": evidence})

    @classmethod
    def load(cls, path: StrPath) -> "Known":
        document = read_document(path, _KIND, FORMAT)
        try:
            findings, evidence = (
                [field_of({name: each}, name, dict) for each in field_of(document, name, list)]
                for name in ("findings", "evidence")
            )
            return cls(
                list(map(_entry_from, findings)),
                {_scope_from(each): _evidence_from(each) for each in evidence},
            )
        except Error as error:
            raise Error(f"{path}: {error}") from None


def _scope_from(content: Mapping[str, Any]) -> Scope:
    return Scope(*(field_of(content, name, str | None) or "" for name in Scope._fields))


def _entry_from(content: Mapping[str, Any]) -> Entry:
    places = [field_of({"a place": place}, "a place", str) for place in field_of(content, "places", list)]
    texts = {name: field_of(content, name, str | None) for name in ("file", "buffer", "pattern", "effect")}
    kind, message = (field_of(content, name, str) for name in ("kind", "message"))
    return Entry(
        _scope_from(content),
        kind,
        message,
        places=places,
        case=field_of(content, "case", dict | None),
        **texts,
    )


def _evidence_from(content: Mapping[str, Any]) -> Evidence:
    code, compiler, search, passing = (
        field_of(content, name, str) for name in ("code", "compiler", "search", "passing")
    )
    return Evidence(code, compiler, search, _unpacked(passing))


def _packed(cases: list[Any]) -> str:
    """In one line, since nobody needs to read them."""
    return base64.b64encode(zlib.compress(json.dumps(cases, separators=(",", ":")).encode(), 9)).decode()


def _unpacked(text: str) -> list[Any]:
    try:
        cases = json.loads(zlib.decompressobj().decompress(base64.b64decode(text), _LARGEST_EVIDENCE))
        return [[dict(params), str(data), int(seed)] for params, data, seed in cases]
    except (ValueError, TypeError, zlib.error) as error:
        raise Error(f"its passing cases are damaged: {error}") from None


def place_of(finding: Finding) -> str:
    """The function and the text of the line. Wrong values have no line of their own, and get their tensor."""
    frames = finding.site.frames
    if is_outcome(finding) or not frames:
        return f"the values of {finding.buffer}" if finding.buffer else str(finding.kind)
    line = linecache.getline(frames[0].file or "", frames[0].line or 0)
    code = line.partition("//")[0].partition("/*")[0]
    return f"{frames[0].function}: {' '.join(code.split())}"


def places_of(finding: Finding) -> list[str]:
    return list(dict.fromkeys(map(place_of, (finding, *finding.symptoms))))


def is_among(place: str, places: list[str]) -> bool:
    """A formatter may have changed the spaces."""
    return "".join(place.split()) in ("".join(each.split()) for each in places)


def entry_for(finding: Finding, scope: Scope) -> Entry:
    file = finding.file and Path(finding.file).name
    own, *others = places_of(finding)
    return Entry(scope, str(finding.kind), finding.message, file, [own, *sorted(others)], finding.buffer)
