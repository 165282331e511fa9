"""Run with `pytest`, or with `pytest --pulp-cc gcc --pulp-cores 3`."""

import numpy as np

from pulp_sim import Call, Kernel, Op, Out, Param, Step, check_kernel, fuzz_kernel


def test_by_hand(cluster):
    a, x = np.float32([2]), np.arange(10, dtype=np.float32)
    result = cluster("saxpy.c").call("saxpy", a, x, x, Out(10), 10, team=True)
    np.testing.assert_array_equal(result["y"], 3 * x)


SAXPY = Op(
    "saxpy",
    [Param("n", 16, per_core=True)],
    shapes=lambda p: {"a": 1, "x": p.n, "b": p.n, "y": p.n},
    forward=Step(
        lambda p, a, x, b: {"y": a * x + b},
        lambda p, t: Call("saxpy", t.a, t.x, t.b, t.y, p.n, team=True),
        terms=2,
    ),
)


def test_as_a_new_operator(pulp_build, pulp_cores):
    fuzz_kernel(Kernel(SAXPY, pulp_build("saxpy.c")), cases=100, cores=pulp_cores).assert_ok()


def test_a_layer_against_its_golden_model(pulp_build, pulp_cores):
    check_kernel(Kernel("depthwise", pulp_build("depthwise.c")), cores=pulp_cores).assert_ok()
