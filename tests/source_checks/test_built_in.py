"""A default run leaves the plain build out for the built-in kernels, so this holds them to it."""

import pytest

from pulp_sim import Build, Kernel, Target
from pulp_sim.cases.plain import PlainCases
from pulp_sim.cases.plan import carry_out
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.check.planning import plan
from pulp_sim.ops.registry import all_ops
from pulp_sim.sim.observers.observing import Observing


def has_halves(op):
    return any(param.name == "dtype" and "float16" in param.choices for param in op.params)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, None) for name in all_ops()] + [(name, "float16") for name, op in all_ops().items() if has_halves(op)],
)
def test_a_built_in_kernel_is_clean(name, dtype):
    kernel = Kernel(name, Build(isa="xgap9" if dtype else None))
    runner = CaseRunner(kernel, Target(), Observing())
    runner.plain = PlainCases(kernel.rebuilt(kernel.build_for(dtype)), Target(), runner.driver.engine)
    given = {"dtype": dtype or "float32"} if has_halves(kernel.op) else {}
    summary = carry_out(runner, plan(runner, given, None, 0, ["exact"], None, boundaries=True))
    summary.assert_ok()
    assert summary.plain.runs
    assert not summary.plain.gaps
    assert not summary.plain.unfinished
