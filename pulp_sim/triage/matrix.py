"""The matrix of builds: every compiler at every optimisation level, with and without fast-math."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pulp_sim.build import flags
from pulp_sim.build.compiler import all_compilers
from pulp_sim.build.sources import Build
from pulp_sim.triage.evidence import Outcome
from pulp_sim.triage.trials import Recipe, Trial, Workload

LEVELS = ("-O0", "-O1", "-O2", "-Os", "-O3")
FAST_MATH = "-ffast-math"

_VARIED = re.compile(r"-O\w*|-ffast-math")


def own_recipe(build: Build) -> Recipe:
    return Recipe(build.cc, flags.split(build.options))


def recipes(build: Build) -> Iterator[Recipe]:
    """The user's other flags go to every compiler that knows them."""
    own = own_recipe(build)
    others = [each for each in all_compilers() if each.identity != own.compiler.identity]
    rest = [option for option in own.options if not _VARIED.fullmatch(option)]
    for compiler in [own.compiler, *others]:
        foreign = flags.unknown_to(compiler, rest) if compiler != own.compiler else []
        kept = [option for option in rest if option not in foreign]
        for math in ((), (FAST_MATH,)):
            yield from (Recipe(compiler.name, (level, *math, *kept)) for level in LEVELS)


@dataclass(frozen=True)
class Matrix:
    cells: dict[Recipe, Trial]
    own: Recipe  # the build that the user asked about

    @classmethod
    def of(cls, workload: Workload) -> "Matrix":
        own = own_recipe(workload.build)
        grid = list(recipes(workload.build))
        own = next((r for r in grid if r.cc == own.cc and sorted(r.options) == sorted(own.options)), own)
        plain = workload.trials(recipe for recipe in grid if is_plain(recipe))
        # No optimised build runs much longer than those at -O0, so a low budget finds endless loops sooner.
        if counts := [
            t.result.instructions for t in plain.values() if t.result and t.outcome is not Outcome.HANG
        ]:
            workload.budget = min(workload.budget, 50 * max(counts) + 1_000_000)
        cells = workload.trials(dict.fromkeys([*grid, own]))
        if all(trial.outcome is Outcome.NO_BUILD for trial in cells.values()) and (error := cells[own].error):
            raise error
        return cls(cells, own)

    @property
    def failing(self) -> list[Recipe]:
        return [recipe for recipe, trial in self.cells.items() if trial.fails]

    @property
    def families(self) -> list[str]:
        """The compiler families that could build the program."""
        return list(dict.fromkeys(recipe.family for recipe, trial in self.cells.items() if trial.result))

    @property
    def suspect(self) -> Recipe | None:
        """The failing build that is nearest to the user's own."""

        def distance(recipe: Recipe) -> tuple[bool, bool, bool, int]:
            level = LEVELS.index(recipe.options[0]) if recipe != self.own else 0
            return (
                recipe.options[:2] != self.own.options[:2],
                FAST_MATH in recipe.options,
                recipe.cc != self.own.cc,
                -level,
            )

        return self.own if self.own in self.failing else min(self.failing, key=distance, default=None)

    def plain(self, family: str) -> Recipe:
        """The family's build at -O0 without fast-math."""
        of_family = [recipe for recipe in self.cells if recipe.family == family and is_plain(recipe)]
        return min(of_family, key=lambda recipe: not self.cells[recipe].ok)


def is_plain(recipe: Recipe) -> bool:
    return recipe.options[:1] == ("-O0",) and FAST_MATH not in recipe.options
