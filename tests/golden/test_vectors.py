import hashlib
import json

import numpy as np
import pytest
from conftest import DATA, DEPTHWISE

from pulp_sim import Build, Cluster, Error, Golden, Kernel, Target
from pulp_sim.cases.runner import CaseRunner
from pulp_sim.golden.vectors import check_stored
from pulp_sim.ops.registry import all_ops
from pulp_sim.sim.observers.observing import Observing

SHAPE = ["depthwise", "c=2", "h=5", "w=4", "k=3", "stride=2", "pad=1,1,0,0"]


def test_an_npz_is_plain_and_says_what_made_it(cli, tmp_path):
    cli(
        "golden",
        "conv2d",
        "bias=1",
        "--seed",
        7,
        "-o",
        "new/g.npz",
        env={"PATH": "", "PULP_SIM_CACHE": "/dev/null/x"},
    )
    with np.load(tmp_path / "new/g.npz", allow_pickle=False) as stored:
        assert set(stored) == {
            *[
                "x",
                "w",
                "b",
                "y",
                "dy",
                "dx",
                "dw",
                "db",
                "meta",
                "y_bound",
                "dx_bound",
                "dw_bound",
                "db_bound",
            ]
        }
        assert (stored["w"].shape, stored["y"].dtype) == ((8, 4, 3, 3), np.float32)
        meta = json.loads(stored["meta"].item())
    assert (meta["format"], meta["op"], meta["seed"], meta["data"], meta["params"]["bias"]) == (
        2,
        "conv2d",
        7,
        "real",
        1,
    )


def test_the_first_format_opens_and_its_seed_gives_the_same_bytes(cli, tmp_path):
    sample = DATA / "formats" / "golden-1.npz"
    cli("golden", *SHAPE, "--seed", 3, "-o", "g.npz")
    now, then = (
        {name: array.tobytes() for name, array in np.load(path).items() if name != "meta"}
        for path in (tmp_path / "g.npz", sample)
    )
    assert now == then
    assert cli.json("check", "--golden", sample)["cases"] == 3
    cli("check", "--golden", sample, "--kernels", DEPTHWISE, "-DDEFECT=3", status=1)


def test_no_operator_changes_its_data():
    recorded = json.loads((DATA / "formats" / "data-digests.json").read_text())
    for key, digest in recorded.items():
        op, data = key.split()
        golden = Golden.make(op, data=data)
        content = b"".join(array.tobytes() for array in (*golden.inputs.values(), *golden.outputs.values()))
        assert hashlib.sha256(content).hexdigest()[:16] == digest, key


@pytest.mark.parametrize("data", ["exact", "real"])
@pytest.mark.parametrize("op", all_ops())
def test_stored_vectors_pass_their_kernel_and_reject_a_small_error(op, data, tmp_path):
    Golden.make(op, data=data).save(tmp_path / "g.npz")
    golden = Golden.load(tmp_path / "g.npz")
    check_stored(CaseRunner(Kernel(op), Target(), Observing()), golden, {}, None).assert_ok()
    for name, values in golden.outputs.items():
        wrong = values.copy()
        wrong.flat[-1] = np.nextafter(values.flat[-1] + 1.5 * golden.bounds[name].flat[-1], np.inf)
        assert [f.buffer for f in golden.compare(golden.outputs | {name: wrong}).findings] == [name]


def test_own_inputs(cli, tmp_path):
    x, w = np.float32([[[1, 2], [3, 4]]]), np.asfortranarray(np.float32([[[0.5, 0], [0, -1]]]))
    np.savez_compressed(tmp_path / "in.npz", x=x.astype(">f4"), w=w)
    shape = ["golden", "depthwise", "c=1", "h=2", "w=2", "k=2", "--inputs", "in.npz", "-o", "g.npz"]
    cli(*shape, "--step", "forward")
    assert Golden.load(tmp_path / "g.npz").outputs["y"].item() == -3.5
    assert cli.json("check", "--golden", "g.npz")["cases"] == 1
    assert "no dy, which weight_grad needs" in cli.error(*shape)


@pytest.mark.parametrize(
    ("x", "words"),
    [
        (np.ones(4), "x is float64"),
        (np.ones((1, 4), "f4"), r"shape \(1, 4\), and must have \(4,\)"),
        (np.float32([1, np.nan, 1, 1]), "NaN"),
        (np.float32([1, np.inf, 1, 1]), "infinity"),
        (np.full(4, 3e38, "f4"), "overflows"),
    ],
)
def test_bad_inputs_are_named(x, words):
    with pytest.raises(Error, match=words):
        Golden.make("mse", n=4, step="forward", inputs={"x": x, "t": np.ones(4, "f4")})


def test_compare_judges_captured_outputs(cli, tmp_path):
    cli("golden", *SHAPE, "-o", "g.npz")
    outputs = Golden.load(tmp_path / "g.npz").outputs
    np.savez(tmp_path / "board.npz", y=outputs["y"].ravel())
    report = cli.json("golden", "g.npz", "--compare", "board.npz")
    assert (report["cases"], report["unsupported"]) == (1, 2)
    outputs["dw"][1, 2, 0] = np.nan
    np.savez(tmp_path / "board.npz", **outputs)
    assert "dw[1,2,0] is nan" in cli("golden", *SHAPE, "--compare", "board.npz", status=1).stdout
    np.savez(tmp_path / "board.npz", result=outputs["y"])
    assert "no y" in cli.error("golden", "g.npz", "--compare", "board.npz")


APP = """
#include "v.h"
#include "depthwise.c"
PI_L1 float dx[VEC_DX_SIZE];
static volatile union { uint32_t bits; float value; } nan_ = {0x7fc00000};
static void task(void *unused) {
    struct blob x = {VEC_C, VEC_H, VEC_W, VEC_X_SIZE, vec_x, dx}, w = {VEC_C, VEC_K_H, VEC_K_W, 0, vec_w};
    struct blob y = {VEC_C, VEC_Y_DIM1, VEC_Y_DIM2, 0, 0, vec_dy};
    struct DepthWise_Conv_args args = {VEC_PAD_TOP, VEC_PAD_BOTTOM, VEC_PAD_LEFT, VEC_PAD_RIGHT,
                                       VEC_STRIDE_W, VEC_STRIDE_H, &y, &w, &x};
    pulp_conv_dw_fp32_bw_input_grads_cl(&args);
    if (SPOIL) dx[5] = nan_.value;
}
int main(void) {
    struct pi_cluster_task t;
    struct pi_device cluster;
    struct pi_cluster_conf conf;
    pi_cluster_conf_init(&conf);
    pi_open_from_conf(&cluster, &conf);
    pi_cluster_open(&cluster);
    pi_cluster_send_task_to_cl(&cluster, pi_cluster_task(&t, task, 0));
    return vec_check_dx(dx);
}"""


@pytest.mark.slow
def test_a_header_passes_a_right_kernel_and_fails_a_wrong_one(cli, write, cc):
    cli("golden", *SHAPE, "-o", "v.h", "--prefix", "vec", "--memory", "l1")
    run = ["run", write("app.c", APP), "-I", DEPTHWISE.parent, "--cc", cc]
    cli(*run, "-DSPOIL=0")
    assert "Error at index" in cli(*run, "-DSPOIL=0", "-DDEFECT=3", status=1).stdout
    assert cli.json(*run, "-DSPOIL=1", status=1)["stdout"].startswith("Error at index 5 of dx")


@pytest.mark.parametrize("params", [{"op": "im2col"}, {"op": "mv", "dtype": "float64"}])
def test_a_header_round_trips_bit_for_bit_and_is_free_of_warnings(write, cc, params):
    op, params = params["op"], {name: value for name, value in params.items() if name != "op"}
    golden = Golden.make(op, **params)
    write("v.h", golden.header())
    body = "memcpy(out, golden_x, sizeof golden_x); return golden_check_y(golden_y);"
    source = write("app.c", f'#include "v.h"\nint f(char *out) {{ {body} }}')
    build = Build(source, cc=cc, cflags="-O3 -ffast-math -std=c11 -Wall -Wextra -Werror")
    result = Cluster(build).call("f", np.zeros(golden.inputs["x"].nbytes, "u1"))
    assert (result.value, result["out"].tobytes()) == (0, golden.inputs["x"].tobytes())


@pytest.mark.parametrize(
    "words",
    [
        "avgpool c=1 h=2000 w=2000 k=1000 stride=1 -o g.npz",
        "maxpool c=1 h=2000 w=2000 k=1000 stride=1 -o g.npz",
        "relu n=16000000 -o g.h",
    ],
)
def test_work_past_a_limit_is_refused(cli, words):
    assert "past the limit" in cli.error("golden", *words.split())
