"""Every old format of the ELFs that `build` writes, and how it becomes today's.

The formats differ in the services that they ask for. An old service is written here in terms of today's, and
the code stays as it is, so that its lines and its counts of instructions do too.
"""

from collections.abc import Mapping
from typing import Any

from pulp_sim.elf.image import Ask, OldService
from pulp_sim.model.target import FORMAT_SYMBOL, L1_PRELOAD_END_SYMBOL
from pulp_sim.support.errors import Error

_EVENT = 6  # the position of that argument of a task


def _queue_task_with_defaults(ask: Ask, arguments: Any) -> int:
    """A size or a count of 0 stood for the default, even beside the app's own stacks."""
    entry, argument, stacks, master, worker, count, event = arguments[0:7]
    if not master:
        master, worker = ask("DEFAULT_STACK", 0), ask("DEFAULT_STACK", 1)
    sizes = master, worker or master, count or ask("CLUSTER_SIZE")
    if not (stacks := stacks or ask("RESERVE_STACKS", *sizes)):
        return -1
    ask("QUEUE_TASK", entry, argument, stacks, *sizes, event)
    return 0


def _send_task(ask: Ask, arguments: Any) -> int:
    """It slept until the task had ended. A core that sleeps asks again when it wakes, so the argument for the
    event, which was always 0, remembers that the task is queued."""
    status = 0
    if not arguments[_EVENT]:
        arguments[_EVENT] = 1
        status = _queue_task_with_defaults(ask, arguments)
    if status == 0:
        ask("NEXT_EVENT", 1)
    arguments[_EVENT] = 0
    return status


def _start_all_counters(ask: Ask, arguments: Any) -> None:
    ask("PERF_CONF", 0xFFFF_FFFF)
    ask("PERF_START", 0)


# By their numbers, the services that went or changed after format 1, then after format 2, and so on.
_STEPS: list[dict[int, OldService]] = [
    {2: _send_task, 18: _start_all_counters},
    {28: _queue_task_with_defaults},
]
FORMAT = len(_STEPS) + 1


def old_services(addresses: Mapping[str, int], name: str) -> dict[int, OldService]:
    """Those of an ELF with these symbols. Formats 1 and 2 do not say their number."""
    version = addresses.get(FORMAT_SYMBOL, 2 if L1_PRELOAD_END_SYMBOL in addresses else 1)
    if not 1 <= version <= FORMAT:
        raise Error(f"{name} has format {version}, and this pulp-sim reads up to {FORMAT}; upgrade pulp-sim")
    return {number: service for step in reversed(_STEPS[version - 1 :]) for number, service in step.items()}
