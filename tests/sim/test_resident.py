"""Buffers that stay on the cluster, and torch tensors in the place of arrays."""

import pickle

import numpy as np
import pytest

from pulp_sim import Cluster, DoesNotFit, Error, Failure, Golden, In, InOut, Out, check_kernel

SOURCE = """
void step(float *w, const float *g, float rate, int n) { for (int i = 0; i < n; i++) w[i] -= rate * g[i]; }
void fill(float *w, int first, int end) { for (int i = first; i < end; i++) w[i] = i; }
float get(const float *w, int i) { return w[i]; }
int bits(const void *x, int i) { return ((const unsigned short *)x)[i]; }
"""
ONES = np.ones(4, np.float32)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "k.c").write_text(SOURCE)
    return tmp_path / "k.c"


@pytest.mark.parametrize("options", [{}, {"checks": False}, {"timing": True}], ids=str)
def test_each_call_changes_a_buffer_once(source, options):
    cluster = Cluster(source, **options)
    w = cluster.buffer(ONES, name="w")
    for _ in range(3):
        cluster.call("step", w, ONES, 0.5, 4)
    assert w.read().tolist() == [-0.5] * 4
    w.write(2 * ONES)
    assert cluster.call("get", w, 3).value == 2
    assert np.asarray(w).tolist() == [2] * 4


def test_what_no_call_has_written_stays_uninitialised(source):
    cluster = Cluster(source)
    w = cluster.buffer(8, name="w")
    cluster.call("fill", w, 0, 4)
    assert cluster.call("get", w, 3).value == 3
    (finding,) = cluster.call("get", w, 4, raises=False).findings
    assert (finding.kind, finding.buffer) == ("uninitialised", "w")


def test_it_has_bounds_and_can_be_read_only(source):
    cluster = Cluster(source)
    w = cluster.buffer(ONES, name="weights")
    with pytest.raises(Failure, match=r"past the end of weights"):
        cluster.call("fill", w, 0, 5)
    with pytest.raises(Failure, match="input-modified"):
        cluster.call("fill", In(w), 0, 4)


def test_it_takes_up_l1_until_it_is_freed(source):
    cluster, large = Cluster(source), np.ones(8000, np.float32)
    idle = cluster.buffer(large)
    with pytest.raises(DoesNotFit):
        cluster.call("get", large, 0)
    with pytest.raises(DoesNotFit, match="L1"):
        cluster.buffer(9000)
    assert cluster.call("get", cluster.buffer(large, memory="l2"), 0).value == 1
    idle.free()
    assert cluster.call("get", large, 0).value == 1
    with pytest.raises(Error, match="has been freed"):
        cluster.call("get", idle, 0)


def test_mistakes_are_named(source):
    cluster = Cluster(source)
    w = cluster.buffer(ONES, name="w")
    with pytest.raises(Error, match="another cluster"):
        Cluster(source).call("get", w, 0)
    with pytest.raises(Error, match="already has a buffer called w"):
        cluster.buffer(4, name="w")
    with pytest.raises(Error, match=r"w is float32\[4\], not float64\[4\]"):
        w.write(np.ones(4))


def test_it_travels_with_its_cluster(source):
    cluster = Cluster(source)
    cluster.call("step", w := cluster.buffer(ONES), ONES, 3, 4)
    cluster.call("get", w, 0)
    cluster, w = pickle.loads(pickle.dumps((cluster, w)))
    assert cluster.call("get", w, 0).value == -2


@pytest.mark.slow
def test_tensors_go_wherever_arrays_do(source, torch):
    cluster, ones = Cluster(source), torch.ones(4, requires_grad=True)
    assert cluster.call("step", InOut(ones), ones * 2, torch.tensor(0.25), 4)["w"].tolist() == [0.5] * 4
    assert cluster.call("fill", Out(ones), 0, 4)["w"].tolist() == [0, 1, 2, 3]
    assert cluster.call("get", torch.arange(6.0).view(2, 3).T, 1).value == 3
    assert cluster.call("bits", cluster.buffer(ones.bfloat16()), 0).value == 0x3F80
    with pytest.raises(Error, match="device meta"):
        cluster.call("get", ones.to("meta"), 0)

    x = torch.randn(5, requires_grad=True)
    check_kernel("relu", n=5, step="forward", inputs={"x": x}).assert_ok()
    check_kernel("relu", n=5, data=lambda name, shape, random: x).assert_ok()
    golden = Golden.make("relu", n=5, step="forward", inputs={"x": x})
    assert golden.compare({"y": x.relu()}).ok
    assert not golden.compare({"y": x.abs() + 1}).ok
