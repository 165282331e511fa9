"""The fields of PULP-TrainLib's structs that choose a path through a layer."""

from pulp_sim.model.case import Params
from pulp_sim.model.elements import HALVES

MATMUL_TYPE = {
    "forward": "opt_matmul_type_fw",
    "weight_grad": "opt_matmul_type_wg",
    "input_grad": "opt_matmul_type_ig",
}
SKIP = {"weight_grad": "skip_wg_grad", "input_grad": "skip_in_grad"}
FREEZE = "freeze_running_params"
NAMES = *MATMUL_TYPE.values(), *SKIP.values(), FREEZE

_MATMULS, _HALF_MATMULS = 24, 9  # that mm_manager and mm_manager_fp16 choose from


def layer_switches(step: str, params: Params) -> dict[str, range]:
    """A step must not care whether another is skipped."""
    matmuls = range(_HALF_MATMULS if params.dtype in HALVES else _MATMULS)
    return {MATMUL_TYPE[step]: matmuls} | {field: range(2) for other, field in SKIP.items() if other != step}
