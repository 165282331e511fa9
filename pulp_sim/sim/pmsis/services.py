"""The number of each service, read from the header that the guest is built with."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import SimpleNamespace

from pulp_sim.elf.image import OldService
from pulp_sim.support.files import SERVICES_HEADER

_NUMBERS = {
    name: int(number)
    for name, number in re.findall(r"#define PULP_SIM_(\w+) (\d+)\n", SERVICES_HEADER.read_text())
}

Service = SimpleNamespace(**_NUMBERS)

# A handler gets the core and its argument registers. What it returns goes into a0.
Handlers = dict[int, Callable[[int, Sequence[int]], int | None]]

# Services at which a forked core only waits for the rest of its team: the same number for the same wait.
WAITS = {Service.BARRIER: 1, Service.JOIN: 2, Service.RETURN: 2}


def migrated_handlers(old_services: Mapping[int, OldService], handlers: Handlers) -> Handlers:
    """Handlers for the services of an old ELF, which call today's."""
    todays = dict(handlers) if old_services else {}

    def serve(service: OldService, core: int, arguments: Sequence[int]) -> int | None:
        return service(lambda name, *values: todays[_NUMBERS[name]](core, values) or 0, arguments)

    return {number: partial(serve, service) for number, service in old_services.items()}
