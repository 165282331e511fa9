"""A decoded instruction, laid out as `Instruction` in native/core/api.h, which explains its fields."""

import numpy as np

INSTRUCTION = np.dtype(
    [
        ("imm", "i4"),
        ("imm2", "i2"),
        ("row", "u2"),
        *((name, "u1") for name in ("operation", "size", "rd", "rs1", "rs2", "rs3", "floats", "rounding")),
        *((name, "u1") for name in ("width", "sign_extends", "post_increment", "in_l2")),
        ("heat", "u4"),
        *((name, "u2") for name in ("traits", "block_size", "block_count")),
        *((name, "u1") for name in ("loop", "float_format", "flow")),
        ("object", "u2"),
    ],
    align=True,
)
