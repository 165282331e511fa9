"""Step number t of Adam, in place. y, new_m and new_v are w and the two moments after it."""

from typing import Any

import numpy as np

from pulp_sim.model.case import Params
from pulp_sim.model.elements import FORMATS
from pulp_sim.ops.op import BuiltInOp
from pulp_sim.ops.param import ELEMENTS, Param
from pulp_sim.ops.step import DERIVED, Step


def update(p: Params, w: Any, dw: Any, m: Any, v: Any) -> dict[str, Any]:
    def complement(beta: float, power: int = 1) -> Any:
        """beta is a float, whose rounding the subtraction lays bare. -ffast-math may also multiply it out."""
        return w.constant(1 - beta**power, error=(power + 4) * FORMATS["float32"].unit)

    m = p.beta1 * m + complement(p.beta1) * dw
    v = p.beta2 * v + complement(p.beta2) * dw * dw
    scale = np.sqrt(v / complement(p.beta2, p.t)) + p.eps
    return {"y": w - p.rate * (m / complement(p.beta1, p.t)) / scale, "new_m": m, "new_v": v}


OPS = [
    BuiltInOp(
        "adam",
        [
            ELEMENTS,
            Param("t", 1, high=12, far=70_000, grows=False, help="which step this is"),
            Param("rate", 0.001, others=(0.1, 2.0, 0.0), help="learning rate"),
            Param("beta1", 0.9, others=(0.5, 0.99, 0.0), help="decay of m"),
            Param("beta2", 0.999, others=(0.9, 0.5, 0.9999), help="decay of v"),
            Param("eps", 1e-8, others=(1e-3, 1.0), help="added to the root of v"),
        ],
        lambda p: dict.fromkeys(("w", "m", "v", "y", "new_m", "new_v"), p.n),
        Step(update, bound=DERIVED),
        valid=lambda p: p.t > 0 and p.beta1 < 1 and p.beta2 < 1,
        summary="one step of the Adam optimiser, in place",
        presets=["n=37", "n=9 t=1000"],
        # A weight of 0 shows the update even in 16 bits.
        reshape_data={"v": np.abs, "w": lambda w: w * (np.arange(w.size) % 2)},
        other_operations=lambda p: 5 * p.n + p.t // 64,  # a kernel may take its powers by a loop
        overwritable=(),
    )
]
