"""A default run leaves the plain build out for the built-in kernels, so this holds them to it."""

import contextlib

import pytest

from pulp_sim import Kernel, Target, Unsupported
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.check.planning import plan
from pulp_sim.ops.registry import all_ops
from pulp_sim.sim.observers.observing import Observing
from pulp_sim.source_checks.runner import PlainRunner

LARGEST_WORK, CASES = 5000, 40


@pytest.mark.slow
@pytest.mark.parametrize("name", all_ops())
def test_a_built_in_kernel_is_clean(name):
    kernel, runs = Kernel(name), 0
    users = CaseRunner(kernel, Target(), Observing())
    given = {"dtype": "float32"} if any(param.name == "dtype" for param in kernel.op.params) else {}
    cases = plan(users, given, None, 0, ["exact"], None, boundaries=True).cases
    small = [case for case in cases if kernel.op.work(case.params) <= LARGEST_WORK]
    with contextlib.closing(PlainRunner(kernel.build, Target(), users.driver.engine)) as runner:
        for case in small[:: len(small) // CASES + 1]:
            with contextlib.suppress(Unsupported):
                plain = runner.calls([users.call_for(case)], {})
                assert ([str(each) for each in plain.faults], plain.extent.gaps) == ([], ())
                runs += plain.result.finished
    assert runs
