"""What `impl=tiled` means for an operator: its tensors stay in L2, and pass through a part of L1."""

from pulp_sim.model.case import Params
from pulp_sim.ops.param import Param

_BUDGET_OF_SMALL_TILES = 4096  # bytes; such a tile can take as long to set up as to compute

BUDGET = Param(
    "budget", 0, low=0, high=4096, built_in=True, help="bytes of L1 for impl=tiled; 0: all that is free"
)


def tiled_in_l2(p: Params) -> tuple[str, ...]:
    return ("x", "w", "b", "y", "dx", "dw", "db", "dy") if p.impl == "tiled" else ()


def tiling_overhead(p: Params) -> int:
    """A factor on the work. With a small budget it is the number of tiles that takes the time."""
    budget: int = p.get("impl") == "tiled" and p.get(BUDGET.name)
    return 1 + _BUDGET_OF_SMALL_TILES // budget if budget else 1
