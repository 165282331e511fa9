"""The builds of a kernel for other numbers of cores than the target has."""

import re
from collections.abc import Sequence

from pulp_sim.build.dependencies import content_of
from pulp_sim.build.sources import Build
from pulp_sim.sim.run.driver import Programs
from pulp_sim.support.errors import BuildError, Unsupported

_DEFINES_THE_NUMBER = re.compile(rb"^[ \t]*#[ \t]*define[ \t]+NUM_CORES\b", re.MULTILINE)


def is_built_for_any(build: Build) -> bool:
    return not build.elf and not build.fixes_cores


def programs_on(cores: int, build: Build, usual: Programs) -> Programs:
    """Raises Unsupported if the sources are for a certain number."""
    programs = Programs(build, cores)
    try:
        keys = [each.key for each in programs.objects]
    except BuildError:
        raise Unsupported(f"the sources do not compile for {cores} cores") from None
    if keys == [each.key for each in usual.objects] and _define_the_number(programs.files):
        raise Unsupported("the sources define NUM_CORES themselves")
    return programs


def _define_the_number(files: Sequence[str]) -> bool:
    return any(_DEFINES_THE_NUMBER.search(content_of(file) or b"") for file in dict.fromkeys(files))
