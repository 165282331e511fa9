"""What orders accesses beside forks, barriers and locks: polled flags, tasks and their events."""

import pytest

from pulp_sim import Build
from pulp_sim.sim.cluster import Cluster

TEAM = """#include "pmsis.h"
#define FENCE __asm__ volatile("" ::: "memory")
PI_L1 int data[NUM_CORES], seen[NUM_CORES];
PI_L1 volatile {flag} ready[NUM_CORES], count;
static void work(void *unused) {{ int me = pi_core_id(); {body} }}
int run(void) {{ pi_cl_team_fork(NUM_CORES, work, 0); return seen[0] + seen[NUM_CORES - 1]; }}
"""
RAISE = "data[me] = me + 1; FENCE; ready[me] = 1;"
GATHER = "if (me == {}) for (int n = 0; n < NUM_CORES; n++) {{ {} FENCE; seen[me] += data[n]; }}"
POLL = "while (!ready[n]);"
RIGHT = {
    "to the first core": (RAISE + GATHER.format(0, POLL), 36),
    "to the last core": (RAISE + GATHER.format("NUM_CORES - 1", POLL), 36),
    "with a pause": (RAISE + GATHER.format(0, 'while (ready[n] != 1) __asm__ volatile("nop");'), 36),
    "down a chain": (
        "int n = me + 1, sum = 1; if (n < NUM_CORES) { while (!ready[n]); FENCE; sum += data[n]; }"
        "data[me] = seen[me] = sum; FENCE; ready[me] = 1;",
        9,
    ),
    "by taking turns": ("while (count != me); FENCE; seen[0] += 2; FENCE; count = me + 1;", 16),
}
READ_ONCE = 'int up; __asm__ volatile("{}" : "=&r"(up) : "r"(&ready[n]), "r"(&count)); if (!up) continue;'
NO_LOOP = "j 2f; 1: li %0, 0; j 3f; 2: lw %0, 0(%1); beqz %0, 1b; 3:"
BESIDE_A_LOOP = "1: lw %0, 0(%2); beq %0, %0, 2f; j 3f; 2: lw %0, 0(%1); j 4f; 3: bnez %0, 1b; 4:"
WRONG = {
    "read once": RAISE + GATHER.format("NUM_CORES - 1", "if (!ready[n]) continue;"),
    "read once, before a branch back": RAISE + GATHER.format("NUM_CORES - 1", READ_ONCE.format(NO_LOOP)),
    "read once, beside a loop": RAISE + GATHER.format("NUM_CORES - 1", READ_ONCE.format(BESIDE_A_LOOP)),
    "raised first": "ready[me] = 1; FENCE; data[me] = me + 1;" + GATHER.format(0, POLL),
    "stored again": RAISE + "FENCE; data[me] = 9;" + GATHER.format(0, POLL),
    "another's flag": RAISE + GATHER.format(0, "while (!ready[1]);"),
    "counted up by all": "count++; while (count != NUM_CORES);",
}


def run_team(write, body, flag="int", **building):
    cluster = Cluster(Build(write("team.c", TEAM.format(body=body, flag=flag)), **building))
    return cluster.call("run", raises=False)


@pytest.mark.parametrize("cflags", ["-O3", pytest.param("-O0", marks=pytest.mark.slow)])
@pytest.mark.parametrize("way", RIGHT)
def test_a_polled_flag_hands_data_over(write, cc, cflags, way):
    result = run_team(write, RIGHT[way][0], cc=cc, cflags=cflags)
    assert (result.findings, result.value) == ([], RIGHT[way][1])
    assert result.instructions < 200_000  # a core that spins soon gives way


def test_flags_may_share_a_word(write):
    assert run_team(write, RIGHT["to the first core"][0], flag="char").ok


@pytest.mark.parametrize("way", WRONG)
def test_a_flag_that_orders_nothing_is_a_race(write, cc, way):
    assert [finding.kind for finding in run_team(write, WRONG[way], cc=cc).findings][:1] == ["race"]


APP = """#include "pmsis.h"
int frame[8], total; volatile int done;
static void sum(void *unused)
{{ for (int n = 0; n < 8; n++) total += frame[n]; __asm__ volatile("" ::: "memory"); done = 1; }}
__attribute__((noinline)) void capture(int number) {{ for (int n = 0; n < 8; n++) frame[n] = n + number; }}
int main(void) {{
    struct pi_device cluster; struct pi_cluster_task task; pi_task_t ended;
    pi_cluster_open(&cluster);
    capture(0);
    pi_cluster_send_task_to_cl_async(&cluster, pi_cluster_task(&task, sum, 0), pi_task_block(&ended));
    {}
    return total != 28;
}}"""
WAIT, SPIN = "pi_task_wait_on(&ended);", "for (volatile int n = 0; n < 5000; n++);"


@pytest.mark.parametrize("timing", [False, True])
@pytest.mark.parametrize(
    ("then", "races"),
    [
        (WAIT + "capture(1);", False),
        ('while (!done); __asm__ volatile("" ::: "memory"); capture(1);' + WAIT, False),
        ("capture(1);" + WAIT, True),
        (SPIN + "capture(1);" + WAIT, True),  # with the timing on, the task happens to have ended by then
    ],
)
def test_the_controller_races_with_a_task_until_it_knows_of_its_end(write, timing, then, races):
    findings = Cluster(write("app.c", APP.format(then)), timing=timing).run(raises=False).findings
    assert [each.message for each in findings] == ["the controller and core 0 race on frame"] * races
