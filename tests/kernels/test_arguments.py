"""No argument of a workflow is dropped or misread."""

import numpy as np
import pytest

from pulp_sim import Call, Error, Golden, Kernel, Op, Param, Step, check_kernel, fuzz_kernel

RELU = "void relu(const float *x, float *y, int n) { while (n--) y[n] = x[n] > 0 ? x[n] : 0; }"


@pytest.mark.parametrize("sizes", [range(2, 40, 2), range(38, 0, -2)])
def test_a_range_keeps_its_step(write, sizes):
    seen = set()
    kernel = Kernel(
        "relu", write("r.c", RELU), forward=lambda p, t: seen.add(p.n) or Call("relu", t.x, t.y, p.n)
    )
    fuzz_kernel(kernel, n=sizes, cases=np.int64(300), seed=np.int32(1)).assert_ok()
    assert seen == set(sizes)


@pytest.mark.parametrize(
    "options", [{"cases": 0}, {"cases": -5}, {"cases": 2.5}, {"jobs": 0}, {"seconds": "1"}, {"seed": None}]
)
def test_a_bad_limit_is_refused(options):
    with pytest.raises(Error, match=next(iter(options))):
        fuzz_kernel("relu", **options)


@pytest.mark.parametrize(
    ("binding", "words"),
    [
        (lambda p, t: Call("relu", t.X, t.y, p.n), "unknown tensor 'X'; did you mean 'x'"),
        (lambda p, t: ("relu", t.x, t.y, p.n), "test_arguments.py:.*must return a Call"),
        ("relu", "must be a function"),
    ],
)
def test_a_mistake_in_a_binding_is_not_blamed_on_the_kernel(write, binding, words):
    with pytest.raises(Error, match=words):
        check_kernel(Kernel("relu", write("r.c", RELU), forward=binding), n=3)


def test_a_tensor_that_the_step_does_not_use_is_none(write):
    def binding(p, t):
        assert (t.dy, t.b, getattr(t, "nothing", None)) == (None, None, None)
        return Call("relu", t.x, t.y, p.n)

    check_kernel(Kernel("relu", write("r.c", RELU), forward=binding), n=3).assert_ok()


def test_a_parameter_may_have_the_name_of_an_option(cli, write):
    cli("golden", "sum", "inputs=5", "-o", "g.npz")
    assert (
        Golden.load(cli.folder / "g.npz").inputs["w"].shape
        == Golden.make("sum", inputs=5).inputs["w"].shape
        == (5,)
    )
    assert "did you mean the option --seed" in cli.error("golden", "relu", "seed=3", "-o", "g.npz")
    forward = Step(lambda p, x: {"y": np.maximum(x, 0)}, lambda p, t: Call("relu", t.x, t.y, p.seed), terms=0)
    op = Op("seeded", [Param("seed", 4)], lambda p: {"x": p.seed, "y": p.seed}, forward)
    assert Golden.make(op, params={"seed": 7}, seed=1).inputs["x"].shape == (7,)
    assert check_kernel(Kernel(op, write("r.c", RELU)), params={"seed": 7}).ok


def test_an_option_without_effect_is_pointed_out(cli):
    cli("golden", "relu", "-o", "g.npz")
    assert "--seed is ignored" in cli("check", "--golden", "g.npz", "--seed", 3).stderr
