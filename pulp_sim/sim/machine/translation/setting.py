"""What translated code depends on, other than the instructions."""

from typing import NamedTuple


class Setting(NamedTuple):
    # The address, size and offset of L1, of L2, and of the part of L2 that can be written.
    windows: tuple[tuple[int, int, int], ...]
    runtime_trait: int
    breakpoints: tuple[int, ...]
    has_devices: bool  # so the run may go on after an access outside the memories
    keep_float_flags: bool
    checkers: int  # the position of this observer in the machine, or -1
    timing: int
    cache_line: int  # of the chip that is timed, or 0
    checked_traits: int  # of the instructions that the checkers see even if they make no new access

    @property
    def is_observed(self) -> bool:
        return max(self.checkers, self.timing) >= 0
