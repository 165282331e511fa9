"""Gives tags to the statics, and to the instructions and the words of data that point to them."""

from pathlib import Path

from pulp_sim.sim.machine.machine import Machine
from pulp_sim.support import cache

_ALL_MEMORY = 0xFFFF_FFFF


def tag_statics(machine: Machine) -> None:
    lib, state = machine.lib, machine.state
    numbers = _guessed(machine) if machine.program.image.sdk else _from_relocations(machine)
    for address, number in numbers.items():
        if machine.holds_code(address) and (it := machine.instruction(address)).flow == lib.FLOW_SUM:
            it.object = number
        else:
            lib.tags_add_pointer(state, address, number)


def _from_relocations(machine: Machine) -> dict[int, int]:
    image = machine.program.image
    by_label = {
        label: machine.lib.tags_add_static(machine.state, label, *image.objects[label][:2])
        for label in sorted(set(image.references.values()))
    }
    return {address: by_label[label] for address, label in image.references.items()}


def _guessed(machine: Machine) -> dict[int, int]:
    """An anchor's tag allows everything. With none, its distance to a pointer would be a pointer."""

    def find() -> dict[int, int | None]:
        from pulp_sim.sim.observers.references import find_references

        return find_references(machine)

    version = cache.code_version(), Path(__file__).with_name("references.py").read_bytes()
    key = cache.key("references", *version, machine.program.elf, machine.isa)
    if len(references := cache.remember(key, find)) > machine.lib.MOST_TAGGED_STATICS:
        return {}
    return {
        place: machine.lib.tags_add_static(machine.state, 0, address or 0, _ALL_MEMORY * (address is None))
        for place, address in references.items()
    }
