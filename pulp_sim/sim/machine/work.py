"""What a run has used of its instruction budget.

The host's work for a service is charged as the instructions that it could have emulated in that time.
An endless loop around a costly service then ends as soon as any other endless loop.
"""

_PER_REQUEST = 250
_PER_ITEM_SEARCHED = 50
_BYTES_COPIED_PER_INSTRUCTION = 2
_BYTES_FILLED_PER_INSTRUCTION = 16


class Work:
    def __init__(self) -> None:
        self.spent = 0

    def request(self, count: int = 1) -> None:
        """Charge for steps that Python takes on behalf of the guest."""
        self.spent += count * _PER_REQUEST

    def search(self, items: int) -> None:
        self.spent += items * _PER_ITEM_SEARCHED

    def copy(self, size: int) -> None:
        """Charge for bytes that are checked or formatted one at a time."""
        self.spent += size // _BYTES_COPIED_PER_INSTRUCTION

    def fill(self, size: int) -> None:
        self.spent += size // _BYTES_FILLED_PER_INSTRUCTION
