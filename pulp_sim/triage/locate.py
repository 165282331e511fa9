"""Where the suspect build goes wrong: the file, the function, the flags that cure it, and the pass."""

import difflib
import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pulp_sim.build import flags, tools
from pulp_sim.build.objects import Unit
from pulp_sim.triage.reduce.amalgamate import with_marked_definitions
from pulp_sim.triage.trials import Recipe, Subject, Trial

_FUNCTIONS_TRIED = 64
_UNOPTIMISED = {"gcc": 'noipa, optimize("O0", "no-fast-math")', "clang": "noinline, optnone"}
_CLANG_OPTIMISATIONS = re.compile(
    r"-fno-(builtin|inline|(slp-)?vectorize|.*(loops?|loop-.*|jump-tables|sibling-calls)|strict-.*)"
)
# Passes that turn code into another form, and do not optimise it. GCC crashes without them.
_ESSENTIAL = re.compile(
    r"lower|fixup|cfg|ssa|summary|expand|^ipa-(vis|opt|whole)"
    r"|^tree-(eh|loop|loopinit|loopdone|optimized|isel|early_opt.*)$"
    r"|rtl-(vregs|df|ira|reload|split|pro_|final|shorten$|reginfo|loop2$|loop2_(init|done))"
)
_BISECT = re.compile(r"BISECT: running pass \((\d+)\) (.+?) on ")


class Locator:
    """Changes one thing at a time in the suspect build, in the guilty file alone once that is known."""

    def __init__(self, subject: Subject, suspect: Recipe, good: Recipe | None) -> None:
        self._subject, self._suspect, self._good = subject, suspect, good
        self._units, self._bad = subject.units(suspect), subject.trial(suspect)

    @functools.cached_property
    def _guilty(self) -> int | None:
        """The one file that is enough to spoil a good build."""
        if len(self._units) == 1 or self._good is None:
            return 0 if len(self._units) == 1 else None
        good = self._subject.units(self._good)
        mixes = [[*good[:n], unit, *good[n + 1 :]] for n, unit in enumerate(self._units)]
        spoilt = [n for n, trial in enumerate(tools.in_parallel(self._run, mixes)) if trial.fails]
        cured = (n for n in spoilt if self._run([*self._units[:n], good[n], *self._units[n + 1 :]]).ok)
        return next(cured, None)

    @property
    def file(self) -> str | None:
        return None if self._guilty is None else self._units[self._guilty].source

    def _run(self, units: Sequence[Unit]) -> Trial:
        return self._subject.trial(self._suspect, units=units)

    def with_flags(self, *options: str) -> Trial:
        changed = [
            replace(u, flags=(*u.flags, *options)) if self._guilty in (None, n) else u
            for n, u in enumerate(self._units)
        ]
        return self._run(changed)

    def cures(self, candidates: Iterable[str]) -> list[str]:
        """Those that cure, the one that changes the fewest instructions first."""
        candidates = list(dict.fromkeys(candidates))
        trials = dict(zip(candidates, tools.in_parallel(self.with_flags, candidates), strict=True))
        return sorted(
            (flag for flag in candidates if trials[flag].ok), key=lambda flag: self._distance(trials[flag])
        )

    def _distance(self, trial: Trial) -> int:
        def opcodes(each: Trial) -> list[str]:
            return [
                line.split()[0]
                for o in each.objects
                for body in o.functions.values()
                for line in body.splitlines()
                if line[0] != "."
            ]

        before, after = opcodes(self._bad), opcodes(trial)
        return round(
            (1 - difflib.SequenceMatcher(None, before, after).quick_ratio()) * (len(before) + len(after))
        )

    def optimisation_flags(self) -> list[str]:
        """From the compiler's own list."""
        compiler = self._suspect.compiler
        if compiler.family == "clang":
            names = (
                line.partition("\t")[0]
                for line in tools.run([*compiler.command, "--autocomplete=-fno-"]).splitlines()
            )
            return list(filter(_CLANG_OPTIMISATIONS.fullmatch, names))
        options = [*flags.target_flags(compiler, self._suspect.options), *self._suspect.options]
        listing = tools.run([*compiler.command, *options, "-Q", "--help=optimizers"])
        return [f"-fno-{name}" for name in re.findall(r"^\s+-f([\w-]+)\s+\[enabled\]", listing, re.MULTILINE)]

    def passes(self) -> list[str]:
        return self._bisect() if self._suspect.family == "clang" else self._disable_each()

    def _diagnostics(self, *options: str) -> str:
        return "".join(built.diagnostics for built in self.with_flags(*options).objects)

    def _bisect(self) -> list[str]:
        """The pass that, as the last to run, first makes it wrong."""
        if self._guilty is None:
            return []
        names = {
            int(number): name
            for number, name in _BISECT.findall(self._diagnostics("-mllvm", "-opt-bisect-limit=-1"))
        }
        right, wrong = 0, max(names, default=0)
        if not self.with_flags("-mllvm", "-opt-bisect-limit=0").ok:
            return []
        while wrong - right > 1:
            middle = (right + wrong) // 2
            right, wrong = (
                (middle, wrong)
                if self.with_flags("-mllvm", f"-opt-bisect-limit={middle}").ok
                else (right, middle)
            )
        return [names[wrong]] if wrong in names else []

    def _disable_each(self) -> list[str]:
        """Sometimes one instance of a pass makes up for another, so all of them go off together first."""
        groups: dict[str, list[str]] = {}
        for name in re.findall(
            r"^\s+((?:tree|rtl|ipa)-[\w-]+)\s+:\s+ON", self._diagnostics("-fdump-passes"), re.MULTILINE
        ):
            if not _ESSENTIAL.search(base := name.rstrip("0123456789")) and name not in groups.setdefault(
                base, []
            ):
                groups[base].append(name)

        def cure(names: list[str]) -> bool:
            return self.with_flags(*(f"-fdisable-{name}" for name in names)).ok

        curing = [
            base for base, ok in zip(groups, tools.in_parallel(cure, groups.values()), strict=True) if ok
        ]
        return [
            found for base in curing for found in [name for name in groups[base] if cure([name])] or [base]
        ]

    def function(self, cure: str | None) -> str | None:
        """The function that is right once it is not optimised."""
        if self._guilty is None or self._bad.program is None:
            return None
        emitted = self._bad.objects[self._guilty].functions
        linked = [name for name in emitted if name in self._bad.program.image.addresses]
        cured = self.with_flags(cure).objects[self._guilty].functions if cure else {}
        changed = [name for name in linked if _shape(cured.get(name, "")) != _shape(emitted[name])]
        names = list(dict.fromkeys(name.partition(".")[0] for name in [*changed, *linked]))[:_FUNCTIONS_TRIED]
        plain = _UNOPTIMISED[self._suspect.family]
        trials = tools.in_parallel(lambda name: self.with_attribute([name], plain), names)
        needed = [name for name, trial in zip(names, trials, strict=True) if trial.ok]
        # A caller can be needed too, for the constants that it passes down. The guilty one fails on its own.
        enough = [
            name
            for name in needed
            if len(needed) > 1 and self.with_attribute([n for n in names if n != name], plain).fails
        ]
        only_change = [changed[0].partition(".")[0]] if len(changed) == 1 else []
        return min(enough or needed or only_change, key=lambda name: name == "main", default=None)

    def with_attribute(self, functions: Sequence[str], attribute: str) -> Trial:
        """On a copy of the guilty file."""
        assert self._guilty is not None
        unit = self._units[self._guilty]
        source = Path(unit.source).read_text("latin-1")  # as the names in the assembly were read
        text = with_marked_definitions(source, functions, f"__attribute__(({attribute}))")
        return self._subject.trial_with_text(self._suspect, self._guilty, text.encode("latin-1"))


def _shape(assembly: str) -> str:
    return re.sub(r"\.L\w+", "", assembly)
