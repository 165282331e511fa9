"""The number of each service, read from the header that the guest is built with."""

import re
from collections.abc import Callable, Sequence
from types import SimpleNamespace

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
