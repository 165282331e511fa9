"""The file of known findings: a record of what each case did. docs/ci.md describes its format."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pulp_sim.cases.saved import case_json
from pulp_sim.findings.anchors import Anchor, Fault, Sources
from pulp_sim.findings.finding import Finding, with_symptoms
from pulp_sim.gate.comparison import Conduct
from pulp_sim.support import cache
from pulp_sim.support.documents import damaged, field_of, read_document, write_document
from pulp_sim.support.errors import Error
from pulp_sim.support.files import StrPath, exclusively
from pulp_sim.support.packing import packed, unpacked

_KIND = "known findings"


class Scope(NamedTuple):
    """What was tested: one step of an operator through one C function, or with all of them empty an app."""

    op: str = ""
    step: str = ""
    entry: str = ""
    variant: str = ""  # what else tells it apart in an audit

    def to_json(self) -> dict[str, str]:
        return {name: value for name, value in self._asdict().items() if value}


class Entry(NamedTuple):
    about: dict[str, Any]  # for the reader
    faults: tuple[Fault, ...]  # its own first, and then those of its symptoms

    @classmethod
    def of(cls, finding: Finding, scope: Scope, sources: Sources) -> "Entry":
        faults = tuple(dict.fromkeys(sources.fault_of(each.identity) for each in with_symptoms([finding])))
        about = {
            "kind": finding.kind,
            "message": finding.message,
            "file": finding.file and Path(finding.file).name,
            "places": [f"{anchor.function}: {anchor.code}" for anchor in faults[0].anchors],
            "buffer": finding.buffer,
            "case": finding.case and case_json(finding.case),
        }
        return cls(scope.to_json() | {name: value for name, value in about.items() if value}, faults)


def key_of(case: Mapping[str, Any]) -> str:
    """From the JSON of a case, without what its scope says."""
    return json.dumps({name: case[name] for name in case.keys() - set(Scope._fields)}, sort_keys=True)


@dataclass
class Record:
    """Of one scope."""

    entries: list[Entry] = field(default_factory=list)
    cases: dict[str, Conduct] = field(default_factory=dict)
    compiler: str = ""
    setups: list[str] = field(default_factory=list)  # digests of the machine code together with the search

    @property
    def listed(self) -> dict[Fault, None]:
        return dict.fromkeys(fault for entry in self.entries for fault in entry.faults)

    def on_top_of(self, older: "Record") -> "Record":
        """What this one has not run stays as it was."""
        kept = {key: conduct for key, conduct in older.cases.items() if key not in self.cases}
        left = {fault for conduct in kept.values() for fault in conduct}
        unlisted, heads = left - self.listed.keys(), left - {entry.faults[0] for entry in self.entries}
        entries = self.entries + [
            e for e in older.entries if e.faults[0] in heads or unlisted & set(e.faults)
        ]
        return Record(entries, kept | self.cases, self.compiler, self.setups)


def load_records(path: StrPath, *, may_be_new: bool = False) -> dict[Scope, Record]:
    if may_be_new and not (Path(path).is_file() and Path(path).stat().st_size):
        return {}
    document, records = read_document(path, _KIND), {}
    try:
        texts, tables = unpacked(field_of(document, "sources", str)), {}
        for each in field_of(document, "evidence", list):
            scope, held = _scope_of(each), unpacked(each["cases"])
            tables[scope] = faults = [_fault_from(fault, texts) for fault in held["faults"]]
            cases: dict[str, Conduct] = {
                key_of(case): {faults[n]: int(bits, 16) for n, bits in did} for case, did in held["cases"]
            }
            records[scope] = Record([], cases, each["compiler"], each["setups"])
        for each in field_of(document, "findings", list):
            own = tuple(tables[_scope_of(each)][number] for number in each.pop("faults"))
            if not (field_of(each, "message", str) and own):
                raise Error("an entry has no message or no faults")
            records[_scope_of(each)].entries.append(Entry(each, own))
    except (Error, LookupError, TypeError, ValueError, AttributeError) as error:
        raise damaged(path, error) from None
    return records


def _scope_of(content: Mapping[str, Any]) -> Scope:
    return Scope(*(field_of(content, name, str | None) or "" for name in Scope._fields))


def _fault_from(content: list[Any], texts: Mapping[str, str]) -> Fault:
    kind, detail, buffer, anchors = content
    return Fault(kind, detail, buffer, tuple(Anchor(texts[text], *rest) for text, *rest in anchors))


def save_records(path: StrPath, new: Mapping[Scope, Record]) -> int:
    """Add to the file as it is now, since another recording may have ended meanwhile. Counts its entries."""
    with exclusively(path):
        records = load_records(path, may_be_new=True)
        records |= {scope: each.on_top_of(records.get(scope, Record())) for scope, each in new.items()}
        findings, evidence, texts = list[Any](), [], dict[str, str]()
        for scope, record in sorted(each for each in records.items() if each[1].entries):
            faults = sorted({f for each in (record.listed, *record.cases.values()) for f in each}, key=repr)
            numbers = {fault: number for number, fault in enumerate(faults)}
            texts |= {each.text: cache.key(each.text)[:12] for fault in faults for each in fault.anchors}
            table = [[*f[:3], [[texts[each.text], *each[1:]] for each in f.anchors]] for f in faults]
            cases = [
                [json.loads(key), sorted((numbers[fault], f"{bits:x}") for fault, bits in conduct.items())]
                for key, conduct in sorted(record.cases.items())
            ]
            held = {"compiler": record.compiler, "setups": record.setups}
            evidence.append(scope.to_json() | held | {"cases": packed({"faults": table, "cases": cases})})
            entries = [each.about | {"faults": [numbers[f] for f in each.faults]} for each in record.entries]
            findings += sorted(entries, key=lambda entry: entry["faults"])
        sources = packed({name: text for text, name in sorted(texts.items())})
        write_document(path, _KIND, {"findings": findings, "evidence": evidence, "sources": sources})
    return len(findings)
