"""What a caller may do differently from one call to the next, besides the shape and the data."""

from enum import StrEnum
from typing import Any, NamedTuple

BOUNDARY = 16  # bytes; the widest alignment that a kernel on a 32-bit core has reason to test

Setting = int | float | str


class Repetition(StrEnum):
    """How a call follows the one before it, if that is more closely than by the statics and the heap."""

    SAME_ARGUMENTS = "same-arguments"  # the structs are as that call left them
    SAME_FORK = "same-fork"  # each core goes straight on, with other tensors


class Variation(NamedTuple):
    """How a call differs from the ordinary one. A tensor that the call does not have is ignored."""

    # How many bytes past a boundary each tensor starts; one that is not listed starts on it. In the ordinary
    # call the tensors are packed, so that each is aligned only to a word.
    offsets: tuple[tuple[str, int], ...] | None = None
    in_l2: tuple[str, ...] = ()
    shared: tuple[str, str] | None = None  # an output, and the input whose memory it takes
    fields: tuple[tuple[str, Setting], ...] = ()  # of the argument struct
    usual_cores: int = 0  # those of the ordinary call, if the case has another number

    @property
    def is_demanding(self) -> bool:
        """Whether it asks anything of a kernel that the ordinary call does not."""
        return any(self)

    def to_json(self) -> dict[str, Any]:
        content = {
            "in_l2": list(self.in_l2),
            "shared": list(self.shared or ()),
            "fields": dict(self.fields),
            "usual_cores": self.usual_cores,
        }
        placed = {} if self.offsets is None else {"offsets": dict(self.offsets)}
        return placed | {name: value for name, value in content.items() if value}


ORDINARY = Variation()


def alignment_of(offset: int) -> int:
    return offset & -offset or BOUNDARY
