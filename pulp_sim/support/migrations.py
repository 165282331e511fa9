"""Every old format of the JSON files that users keep, and how it becomes the next one."""

from collections.abc import Callable
from typing import Any

from pulp_sim.support.packing import packed, unpacked
from pulp_sim.support.text import tightened

Document = dict[str, Any]

_SCOPE = "op", "step", "entry", "variant"
_EVERYWHERE = "-1"


def _vague_fault(entry: Document, place: str, sources: dict[str, str]) -> list[Any]:
    """Format 1 has no kinds for symptoms, and of each line only its function and its text."""
    if place.startswith("the values of "):
        return [None, None, place.removeprefix("the values of "), []]
    function, is_a_line, code = place.partition(": ")
    if not is_a_line or (entry["kind"] == "hang" and place == entry["places"][0]):
        return [entry["kind"] if is_a_line else place, None, None, []]
    sources[place] = tightened(code)
    return [None, None, None, [[place, 0, function]]]


def _known_findings_from_1(document: Document) -> Document:
    """It kept the case of each finding, and a sample of the cases that passed."""
    scopes: dict[tuple[Any, ...], list[Document]] = {}
    for entry in document["findings"]:
        scopes.setdefault(tuple(map(entry.get, _SCOPE)), []).append(entry)
    recorded = {tuple(map(each.get, _SCOPE)): each for each in document["evidence"]}
    evidence, sources = [], dict[str, str]()
    for scope, entries in scopes.items():
        faults: list[list[Any]] = []
        for entry in entries:
            own = [_vague_fault(entry, place, sources) for place in entry["places"]]
            entry["faults"] = list(range(len(faults), len(faults) + len(own)))
            faults += own
        did = [[number, _EVERYWHERE] for number in range(len(faults))]
        cases: list[Any] = [[entry.get("case", {}), did] for entry in entries]
        old, cores = recorded.get(scope, {}), cases[0][0].get("cores")
        for params, data, seed in unpacked(old["passing"]) if old else ():
            cases.append([{"params": params, "data": data, "seed": seed, "cores": cores}, []])
        held = {
            "compiler": old.get("compiler", ""),
            "setups": [],
            "cases": packed({"faults": faults, "cases": cases}),
        }
        evidence.append(dict(zip(_SCOPE, scope, strict=True)) | held)
    return document | {"evidence": evidence, "sources": packed(sources)}


def _only_adds_keys(document: Document) -> Document:
    return document


# For each kind of file, the step from format 1 to 2, then from 2 to 3, and so on.
MIGRATIONS: dict[str, list[Callable[[Document], Document]]] = {
    "known findings": [_known_findings_from_1],
    "case": [_only_adds_keys, _only_adds_keys, _only_adds_keys],
    "baseline": [_only_adds_keys],
    "golden": [_only_adds_keys],
    "trusted folders": [],
}
