"""What a plain build records of each variable and part that it gives bounds to."""

import json
from typing import NamedTuple

from pulp_sim.model.hardware import Use


class Label(NamedTuple):
    """It is kept in the program's constants, where the hints point to it."""

    name: str
    use: Use
    item_size: int = 0  # 0 unless it is an array of scalars
    # Of a field: its offset, the size of its struct, and the offsets at which any field starts or ends.
    offset: int = 0
    struct_size: int = 0
    edges: tuple[int, ...] = ()

    def encoded(self) -> bytes:
        return json.dumps(self, separators=(",", ":")).encode() + b"\0"

    @classmethod
    def decoded(cls, content: bytes) -> "Label":
        name, use, item_size, offset, struct_size, edges = json.loads(content)
        return cls(name, Use(use), item_size, offset, struct_size, tuple(edges))

    def covers_whole_fields(self, start: int, size: int) -> bool:
        """Of a block that begins so many bytes after this field does."""
        ends = self.offset + start, self.offset + start + size
        return bool(self.edges) and start <= 0 and all(end % self.struct_size in self.edges for end in ends)
