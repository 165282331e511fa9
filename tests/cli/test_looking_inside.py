"""--dump, --watch, --trace, the map of wrong elements, and annotated profiles."""

import re

import numpy as np
import pytest
from conftest import DEPTHWISE

from pulp_sim.report.wrong_map import as_planes, text_map

SCALE = """
#include "pmsis.h"
void relu(const float *x, float *y, int n) {
    static PI_L2 float far[8];
    pi_cl_dma_cmd_t copy;
    if (pi_core_id() != 2) return;
    for (int i = 0; i < n; i++)
        y[i] = x[i] > 0 ? x[i] : -1;
    pi_cl_dma_cmd((uint32_t)far, (uint32_t)y, 4 * n, PI_CL_DMA_DIR_LOC2EXT, &copy);
    pi_cl_dma_cmd_wait(&copy);
}
"""


@pytest.fixture
def case(cli, write):
    np.savez(cli.folder / "in.npz", x=np.float32([1.5, -2, 3]))
    command = [
        "check",
        "relu",
        "n=3",
        "--step",
        "forward",
        "--inputs",
        "in.npz",
        "--kernels",
        write("r.c", SCALE),
    ]
    return cli.json(*command, status=1)["findings"][0]["replay"]


@pytest.mark.parametrize("engine", ["unicorn", "native"])
def test_watch_and_trace_show_values(cli, case, engine):
    accesses = cli.json("replay", case, "--watch", "y[1]", "--watch", "x[1]", "--engine", engine, status=1)[
        "accesses"
    ]
    assert [(each["core"], each["verb"], each["element"], each["line"]) for each in accesses] == [
        (2, "read", "x[1]", 8),
        (2, "write", "y[1]", 8),
        (2, "DMA read", "y[1]", 9),
    ]
    assert accesses[1]["value"] == "-1.0"
    trace = cli("replay", case, "--trace", "relu", "--engine", engine, status=1).stdout
    assert re.search(r"core 2 .*fsw.* \[0x1000\w+\] = -1.0 .*r.c:8", trace)
    assert re.search(r"core 5 .*mv (\w+), tp +\1 = 5 ", trace)


def test_what_cannot_be_watched_is_named(cli, case):
    assert "outside y" in cli.error("replay", case, "--watch", "y[3]")
    assert "unknown buffer" in cli.error("replay", case, "--watch", "dy[0]")


def test_dump_has_scratch_and_what_was_expected(cli, write):
    source = """
    struct blob { float *data, *diff; };
    struct Conv2D_args { struct blob *input, *coeff, *output; float *i2c_buffer; int USE_IM2COL; };
    void pulp_conv2d_fp32_fw_cl(struct Conv2D_args *a) { *a->i2c_buffer = 7; *a->output->data = 8; }"""
    shape = ["cin=1", "cout=1", "h=1", "w=1", "k=1", "method=im2col", "--step", "forward", "--data", "exact"]
    (finding,) = cli.json("check", "conv2d", *shape, "--kernels", write("c.c", source), status=1)["findings"]
    cli("replay", finding["replay"], "--dump", "d.npz", status=1)
    dump = {name: array.item() for name, array in np.load(cli.folder / "d.npz").items()}
    assert dump == dump | {"i2c_buffer": 7, "y": 8, "y_expected": dump["x"] * dump["w"], "y_bound": 0}


def test_a_core_s_share_is_seen_in_the_map(cli):
    shape = ["c=9", "h=4", "w=5", "--step", "forward"]
    printed = cli(
        "check", "depthwise", *shape, "--kernels", DEPTHWISE, "-DDEFECT=5", "--plot", "m.svg", status=1
    ).stdout
    assert printed.count("... " * 8 + "###\n") == 2
    assert "<image" in (cli.folder / "m.svg").read_text()


def test_a_large_map_stays_small_and_shows_the_first_wrong_plane():
    wrong = np.zeros((300, 40, 200), bool)
    wrong[250, :, -1] = True
    legend, *lines = text_map(as_planes(wrong, channels_last=False))
    assert "planes 250 to 250 of 300" in legend
    assert set(lines) == {"." * 66 + "+"}
    assert (
        text_map(as_planes(np.arange(8).reshape(2, 2, 2) % 2 == 1, channels_last=True))[1:] == [".. ##"] * 2
    )


def test_the_stalls_of_a_profile_add_up(cli):
    command = ["bench", "matmul", "n=9", "k=9", "m=9", "impl=plain"]
    (result,) = cli.json(*command, "--annotate", "assembly")["results"]
    for rows in result["profile"].values():
        for cause in "load", "bank", "branch", "fpu":
            assert sum(row["stalls"].get(cause, 0) for row in rows) == result["stalls"][cause] > 0
    assert result["cycles"] == cli.json(*command)["results"][0]["cycles"]
    assert re.search(r"\d +\d+ +branch \d.* for \(int k = 0;", cli(*command, "--annotate", "source").stdout)
