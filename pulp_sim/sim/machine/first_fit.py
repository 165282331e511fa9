"""The free space of a heap, as the SDK's allocator keeps it."""

import bisect


class FirstFit:
    def __init__(self, size: int) -> None:
        self._holes = [[0, size]]  # the start and the end of each, in order

    def take(self, size: int) -> int | None:
        """The offset of the first hole that is large enough, or None."""
        for position, hole in enumerate(self._holes):
            if (start := hole[0]) + size <= hole[1]:
                hole[0] += size
                if size and hole[0] == hole[1]:
                    del self._holes[position]
                return start
        return None if size else 0

    def give_back(self, start: int, size: int) -> None:
        if not size:
            return
        first = last = bisect.bisect_left(self._holes, [start])
        hole = [start, start + size]
        if last < len(self._holes) and self._holes[last][0] == hole[1]:
            hole[1], last = self._holes[last][1], last + 1
        if first and self._holes[first - 1][1] == start:
            hole[0], first = self._holes[first - 1][0], first - 1
        self._holes[first:last] = [hole]
