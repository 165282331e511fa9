"""What the emulator needs of an ELF: its code, data and symbols."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pulp_sim.support.errors import Error

CODE_LIMIT = 8 << 20
Span = tuple[int, int]  # the first address, and the one after the last
Ask = Callable[..., int]  # for one of today's services, by its name and with its arguments
OldService = Callable[[Ask, Any], int | None]  # it gets the argument registers, and returns a0


class Segment(NamedTuple):
    address: int
    size: int
    content: bytes  # zeros follow
    writable: bool


class Symbol(NamedTuple):
    address: int
    size: int
    name: str


class SdkLayout(NamedTuple):
    """What a binary of the SDK says about its memory."""

    entry: int
    l1_size: int  # 0 if it does not say
    controller_stack: Span | None
    alias_sizes: tuple[int, int]  # of the data that cluster cores, and the controller, reach from address 0
    constants: list[Span]


@dataclass(frozen=True)
class Image:
    code: bytes  # at L2_BASE
    data: list[Segment]
    addresses: dict[str, int]
    functions: list[Symbol]  # each list is sorted
    objects: list[Symbol]
    red_zones: list[Symbol]
    runtime: list[Span]  # the code that is not the user's
    hard_float: bool
    isa: str
    sdk: SdkLayout | None = None  # None if it was linked with our runtime
    old_services: Mapping[int, OldService] = field(default_factory=dict)  # see migration.py
    # By the address of each instruction or word that makes a pointer to a static: its position in `objects`.
    references: Mapping[int, int] = field(default_factory=dict)


def check_code_size(size: int, name: str) -> None:
    if not 0 < size <= CODE_LIMIT:
        raise Error(f"{name} must have between 1 byte and {CODE_LIMIT >> 20} MiB of code")
