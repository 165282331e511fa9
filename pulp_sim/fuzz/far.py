"""The values of the cases that take one parameter far beyond its usual range."""

from typing import NamedTuple

from pulp_sim.fuzz.dice import Dice
from pulp_sim.ops.op import Op
from pulp_sim.ops.param import Param

_FAR_SIZE, _TIMES_THE_USUAL = 1200, 12


class Effort(NamedTuple):
    one_in: int  # of a step's cases
    work_caps: tuple[int, ...]  # that the other sizes are cut down to
    most_work: int  # that the far one may then reach


def effort_for(op: Op) -> Effort:
    """A sum of products is as right on one kind of data as on another, while other mathematics has to meet
    each kind at each size."""
    if any(step.bound for step in op.steps.values()):
        return Effort(3, (2000, 2000, 2000, 12_000), 16_000)
    return Effort(7, (600, 600, 600, 2500), 5000)


def far_limit(param: Param, usual: int) -> int:
    return param.far or max(_FAR_SIZE, _TIMES_THE_USUAL * usual)


def far_value(dice: Dice, usual: int, limit: int) -> int:
    """Above `usual`. Most thresholds are powers of two, and a large value is past all that lie below it."""
    mood = dice.chance()
    powers = [1 << bits for bits in range(usual.bit_length(), limit.bit_length())]
    if mood < 0.3 and powers:
        return int(min(limit, max(usual + 1, dice.pick(powers) + dice.below(3) - 1)))
    if mood < 0.85:
        limit = min(limit, 2 * dice.pick([usual, *powers]))
    low = max(usual, limit // 2) + 1
    return low + dice.below(limit - low + 1)
