"""The number of each service, read from the header that the guest is built with."""

import re
from types import SimpleNamespace

from pulp_sim.support.files import SERVICES_HEADER

_DEFINED = re.findall(r"#define PULP_SIM_(\w+) (\d+)\n", SERVICES_HEADER.read_text())
Service = SimpleNamespace(**{name: int(number) for name, number in _DEFINED})
