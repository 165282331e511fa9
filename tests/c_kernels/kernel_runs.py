"""Runs the built-in kernels."""

from pulp_sim import Build, Kernel, Target, check_kernel
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.model.case import Case
from pulp_sim.ops.registry import assignments
from pulp_sim.sim.observers.observing import Observing

LAYOUTS = ["chw", "hwc"]


def assert_clean(kernel, words="", **options):
    summary = check_kernel(kernel, **assignments(words.split()), **options)
    summary.assert_ok()
    assert not summary.warnings
    assert not summary.unsupported


def run(op, words, step="forward", *, l1=64 << 10, timing=False, isa=None):
    runner = CaseRunner(Kernel(op, Build(isa=isa)), Target(l1=l1), Observing(checks=False, timing=timing))
    params = runner.kernel.op.parse(assignments(words.split()))
    result = runner.run(Case(op, params, step, "real", 0, 8))
    runner.driver.close()
    result.assert_ok()
    return params, result
