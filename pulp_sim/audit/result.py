"""What an audit has found out about each function of a library."""

from dataclasses import dataclass, field
from typing import Any

from pulp_sim.model.finding import Finding
from pulp_sim.model.summary import Summary
from pulp_sim.support.text import short_path
from pulp_sim.testing.runner import CaseRunner


@dataclass(eq=False)
class Row:
    function: str
    file: str
    variant: str = ""  # the macro that it was built with
    op: str | None = None
    cases: int = 0
    causes: list[Finding] = field(default_factory=list)
    reason: str | None = None  # why it is not covered
    runner: CaseRunner | None = None

    @property
    def status(self) -> str:
        return "failed" if self.causes else "passed" if self.cases else "not covered"

    def to_json(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("function", "op", "status", "cases", "reason")},
            "file": short_path(self.file),
            "variant": self.variant or None,
            "causes": len(self.causes),
        }


@dataclass
class Audit:
    summary: Summary
    rows: list[Row]
    broken_files: dict[str, str]  # the first error of each file that does not compile

    def to_json(self) -> dict[str, Any]:
        return {
            "entry_points": [row.to_json() for row in self.rows],
            "broken_files": {short_path(file): error for file, error in self.broken_files.items()},
        }
