"""Findings as SARIF 2.1.0, for code scanning."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pulp_sim import __version__
from pulp_sim.model.finding import WARNINGS, Finding, Frame
from pulp_sim.support.files import StrPath, write_atomically
from pulp_sim.support.text import printable, short_path

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def _location(frame: Frame) -> dict[str, Any]:
    assert frame.file
    path = Path(short_path(frame.file))
    file = {"uri": path.as_uri() if path.is_absolute() else quote(str(path), errors="surrogateescape")}
    place = {"artifactLocation": file, "region": {"startLine": frame.line or 1}}
    names = (
        {"logicalLocations": [{"name": printable(frame.function), "kind": "function"}]}
        if frame.function
        else {}
    )
    return {"physicalLocation": place, **names}


def _result(finding: Finding, rules: list[str], sources: Sequence[str], is_known: bool) -> dict[str, Any]:
    """Code scanning drops a result that has no place, so one without a line points at the first source."""
    sites = [site for each in (finding, *finding.symptoms) for site in (each.site, each.other) if site]
    frames = list(dict.fromkeys(site.frames[0] for site in sites if site.frames and site.frames[0].file))
    frames = frames or [Frame("", source) for source in sources[:1]]
    # In a message, brackets make a link and braces a placeholder.
    text = (
        str(finding)
        .partition("  ")[2]
        .translate({ord(c): e for c, e in (("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}"))})
    )
    return {
        "ruleId": finding.kind,
        "ruleIndex": rules.index(finding.kind),
        "level": "warning" if finding.kind in WARNINGS else "error",
        "message": {"text": text},
        "locations": list(map(_location, frames[:1])),
        "relatedLocations": [{"id": number, **_location(frame)} for number, frame in enumerate(frames[1:])],
        "suppressions": [{"kind": "external", "justification": "it is a known finding"}] * is_known,
    }


def write_sarif(
    path: StrPath, findings: Sequence[Finding], known: Sequence[Finding], sources: Sequence[str]
) -> None:
    """`findings` includes the warnings."""
    rules = sorted({str(finding.kind) for finding in (*findings, *known)})
    described = [{"id": rule, "shortDescription": {"text": rule.replace("-", " ")}} for rule in rules]
    run = {
        "tool": {"driver": {"name": "pulp-sim", "version": __version__, "rules": described}},
        "results": [
            _result(finding, rules, sources, is_known)
            for is_known, some in ((False, findings), (True, known))
            for finding in some
        ],
    }
    write_atomically(
        path, json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2).encode()
    )
