"""im2row writes [position, patch], im2col its transpose. A patch is (c,kh,kw) in CHW, (kh,kw,c) in HWC."""

import math

from pulp_sim.model.case import Params
from pulp_sim.model.values import Array, Shape
from pulp_sim.ops import window
from pulp_sim.ops.op import BuiltInOp, Op
from pulp_sim.ops.param import LAYOUT, Param, switch
from pulp_sim.ops.step import Step


def unfolding(name: str, transposed: bool) -> Op:
    def shapes(p: Params) -> dict[str, Shape]:
        rows = math.prod(window.output_size(p)), p.c * math.prod(p.k)
        return {"x": window.image_shape(p, p.c, p.h, p.w), "y": rows[::-1] if transposed else rows}

    def forward(p: Params, x: Array) -> dict[str, Array]:
        axes = (1, 2, 3, 4, 0) if window.is_hwc(p) else (1, 2, 0, 3, 4)
        rows = (
            window.patches(p, x)
            .transpose(axes)
            .reshape(math.prod(window.output_size(p)), p.c * math.prod(p.k))
        )
        return {"y": rows.T if transposed else rows}

    return BuiltInOp(
        name,
        [
            Param("c", 4, per_core=True, help="channels"),
            *(*window.IMAGE, window.KERNEL, window.STRIDE, window.PAD, LAYOUT),
            switch("dma", "x is in L2, and is fetched by DMA"),
        ],
        shapes,
        Step(forward),
        summary=f"unfold an image, a patch to a {'column' if transposed else 'row'}",
        presets=[f"c=2 {shape}" for shape in window.AWKWARD_WINDOWS],
        typical=window.TYPICAL_WINDOWS,
        conditions=window.CONDITIONS,
        boundaries=window.boundaries(),
        variants=["", "dma=1"],
        in_l2=lambda p: ("x",) * p.dma,
    )


OPS = [unfolding("im2col", transposed=True), unfolding("im2row", transposed=False)]
