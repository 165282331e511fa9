"""The C files of the libraries of translated code that are built in one round."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pulp_sim.build import tools
from pulp_sim.isa.table import table_of
from pulp_sim.sim.machine.translation import hot
from pulp_sim.sim.machine.translation.observed import ObservedWriter
from pulp_sim.sim.machine.translation.regions import Region, regions_of
from pulp_sim.sim.machine.translation.setting import Setting
from pulp_sim.sim.machine.translation.timed import TimingCalls
from pulp_sim.sim.machine.translation.translator import Translation
from pulp_sim.sim.machine.translation.unobserved import UnobservedWriter
from pulp_sim.sim.machine.translation.writer import Writer


class Sources(NamedTuple):
    files: list[str]
    in_haste: bool


def sources_for(
    decoded: np.ndarray, isa: str, setting: Setting, old: Translation, everything: bool
) -> tuple[Translation, list[Sources]]:
    """What is then translated, and the C. New code is joined with the old code next to it."""
    table = table_of(isa)
    new = (
        hot.everything(decoded, table) - old.positions
        if everything
        else hot.newly_hot(decoded, table, old.positions, setting.is_observed)
    )
    positions = old.positions | new
    regions = regions_of(hot.instructions_at(decoded, table, positions)) if new or old.hasty else []
    changed = [each for each in regions if not new.isdisjoint(each.slots)]
    if setting.is_observed:
        had_care = old.positions - old.hasty
        undecided = [each for each in regions if had_care.isdisjoint(each.slots)]
        chosen = hot.worth_care(decoded, undecided, new)
        changed += [each for each in chosen if new.isdisjoint(each.slots)]
        for each in undecided:
            each.in_haste = each not in chosen
    hasty = frozenset(slot for each in regions if each.in_haste for slot in each.slots)
    groups = {in_haste: [each for each in changed if each.in_haste == in_haste] for in_haste in (False, True)}
    return old._replace(positions=positions, hasty=hasty), [
        Sources(_files(group, setting, decoded), in_haste) for in_haste, group in groups.items() if group
    ]


def _files(regions: Sequence[Region], setting: Setting, decoded: np.ndarray) -> list[str]:
    files = [_file(number, share, setting, decoded) for number, share in enumerate(_shares(regions))]
    calls = "".join(f"void install_{n}(void *); install_{n}(machine);\n" for n in range(len(files)))
    return [f"{files[0]}void install_regions(Machine *machine)\n{{\n{calls}}}\n", *files[1:]]


def _shares(regions: Sequence[Region]) -> list[list[Region]]:
    """About the same number of instructions for each processor to compile."""
    shares: list[list[Region]] = [[] for _ in range(min(len(regions), tools.processors()))]
    sizes = [0] * len(shares)
    for size, number in sorted(((len(r.slots), n) for n, r in enumerate(regions)), reverse=True):
        smallest = sizes.index(min(sizes))
        shares[smallest].append(regions[number])
        sizes[smallest] += size
    return shares


def _writer(region: Region, setting: Setting, decoded: np.ndarray) -> Writer:
    timing = TimingCalls(setting, decoded) if setting.timing >= 0 else None
    # After an access to a device the run goes on, so the timing has to count a part of a block.
    may_stop = setting.checkers >= 0 or (timing and setting.has_devices)
    return (ObservedWriter if may_stop or region.in_haste else UnobservedWriter)(region, setting, timing)


def _file(number: int, regions: Sequence[Region], setting: Setting, decoded: np.ndarray) -> str:
    writers = [_writer(region, setting, decoded) for region in regions]
    functions = "".join(writer.function(f"region_{n}") for n, writer in enumerate(writers))
    entries = "".join(
        f"add_entry(machine, {pc:#x}, region_{n}, {each.in_haste:d});\n"
        for n, each in enumerate(regions)
        for pc in each.entries()
    )
    return f"{writers[0].header()}{functions}void install_{number}(void *machine)\n{{\n{entries}}}\n"
