"""The one operator of this library that pulp-sim does not have."""

import numpy as np

from pulp_sim import Call, Op, Param, Step

silu = Op(
    "silu",
    [Param("n", 16, per_core=True)],
    shapes=lambda p: {"x": p.n, "y": p.n},
    forward=Step(
        lambda p, x: {"y": x / (1 + np.exp(-x))},
        lambda p, t: Call("silu", t.x, t.y, p.n, team=True),
        bound="derived",
    ),
    summary="x times its sigmoid",
)
