"""What a report says of the plain build."""

import shlex
from typing import Any

from pulp_sim.findings.finding import Finding
from pulp_sim.findings.plain_runs import Gap, Obstacle, PlainRuns
from pulp_sim.support.text import plural, short_path


def origin_notes(finding: Finding) -> list[str]:
    if finding.from_source:
        return ["this comes from the source: the plain build shows it, and your binary hides it"]
    if finding.is_right_when_plain:
        return ["the plain build gets this right, so it may be a miscompile or an effect of fast-math"]
    return []


def triage_command(finding: Finding) -> str | None:
    arguments = (finding.replay,) if finding.replay else finding.triage
    return f"pulp-sim triage {shlex.join(arguments)}" if finding.is_right_when_plain and arguments else None


def _words(gap: Gap) -> str:
    lines = gap.error.splitlines() or [""]
    error = next((line for line in lines if "error:" in line), lines[0])
    return {
        Obstacle.NO_SOURCES: "there is no plain build, because the program is already built",
        Obstacle.FILE_NOT_COMPILED: f"the plain build has {short_path(gap.file)} as you build it: {error}",
        Obstacle.NOT_BUILT: f"the plain build could not be linked: {error}",
        Obstacle.NOT_RUN: f"the plain build could not be run: {error}",
        Obstacle.OUT_OF_STACK: f"the plain build stopped in {short_path(gap.file)}, for lack of stack",
    }[gap.obstacle]


def gap_notes(plain: PlainRuns | None) -> list[str]:
    """Of sources that it should have checked."""
    gaps = plain.gaps if plain else ()
    return [_words(gap) for gap in gaps if gap.obstacle is not Obstacle.NO_SOURCES]


def extent_of_app(plain: PlainRuns) -> str:
    if not plain.runs:
        return "the plain build did not run"
    ending = "did not reach the end" if plain.unfinished else "reached the end"
    return f"the plain build ran {plural(plain.instructions, 'instruction')}, and {ending}"


def plain_json(plain: PlainRuns | None) -> dict[str, Any] | None:
    return plain and plain._asdict() | {"gaps": list(map(_words, plain.gaps))}
