"""--known and --save-known, between a workflow and its report."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pulp_sim.cli.options import Options
from pulp_sim.cli.outcome import keep_for_replay
from pulp_sim.report.terminal import note
from pulp_sim.support.text import plural, short_path

if TYPE_CHECKING:
    from pulp_sim.model.finding import Finding
    from pulp_sim.model.summary import Summary
    from pulp_sim.testing.runner import CaseRunner


class Gate:
    """Its file is read at once, so that a damaged one costs no run."""

    def __init__(self, options: Options, how: object) -> None:
        self._options, self._how = options, (how, options.get("data"), options.get("boundaries"))
        self._saved, self._known = options["save_known"], None
        self.known: list[Finding] = []
        self.fixed: list[dict[str, Any]] = []
        if self._saved or options["known"]:
            from pulp_sim.gate.known_file import Known

            is_new = self._saved and not (Path(self._saved).is_file() and Path(self._saved).stat().st_size)
            self._known = Known() if is_new else Known.load(self._saved or options["known"])

    def judged(
        self,
        summary: "Summary",
        runner: "CaseRunner",
        given: Mapping[str, Any],
        variant: str = "",
        *,
        saves: bool = True,
    ) -> "Summary":
        """The summary of one kernel, with only its new findings, whose cases are saved."""
        self._options.setdefault("sources", runner.kernel.build.sources)
        found = summary.findings
        if self._known is not None and not summary.interrupted:
            ran = [
                step
                for (subject, step), tally in summary.tallies.items()
                if subject == runner.kernel.subject and tally.cases
            ]
            with contextlib.closing(runner.driver):
                found = [new for step in ran for new in self._new_in(step, found, runner, given, variant)]
        return replace(
            summary, findings=keep_for_replay(runner, found, self._options["save_to"]) if saves else found
        )

    def _new_in(
        self,
        step: str,
        findings: "list[Finding]",
        runner: "CaseRunner",
        given: Mapping[str, Any],
        variant: str,
    ) -> "list[Finding]":
        from pulp_sim.gate.kernels import Sorting, of_step, record
        from pulp_sim.gate.tested import Tested

        assert self._known
        tested = Tested(runner, step, given, self._how, variant)
        own = [finding for finding in findings if finding.case and finding.case.step == step]
        if self._saved:
            record(self._known, tested, of_step(findings, step))
            new, old = [], own
        else:
            sorting = Sorting(self._known, tested, own)
            new, old = sorting.new, sorting.old
            self.fixed += [entry.to_json() for entry in sorting.fixed]
        self.known += keep_for_replay(runner, old, folder) if (folder := self._options["save_to"]) else old
        return new

    def judged_app(self, findings: "list[Finding]") -> "list[Finding]":
        if self._known is None:
            return findings
        from pulp_sim.gate.apps import record_app, sort_app

        if self._saved:
            record_app(self._known, findings)
        new, self.known, fixed = sort_app(self._known, findings)
        self.fixed = [entry.to_json() for entry in fixed]
        self._save()
        return new

    def closed(self, summary: "Summary") -> "Summary":
        summary.known, summary.fixed = self.known, self.fixed
        if summary.cases and not summary.interrupted:
            self._save()
        return summary

    def _save(self) -> None:
        if self._saved and self._known:
            self._known.save(self._saved)
            note(f"{short_path(self._saved)} now lists {plural(len(self._known.entries), 'known finding')}")
