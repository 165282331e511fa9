"""The random choices of a campaign."""

import random
from collections.abc import Sequence
from typing import Any


class Dice:
    """Only random() is promised to stay the same in every Python."""

    def __init__(self, key: str) -> None:
        self.chance = random.Random(key).random

    def below(self, count: int) -> int:
        return int(self.chance() * count)

    def pick(self, options: Sequence[Any]) -> Any:
        return options[int(self.chance() * len(options))]
