"""Services are charged by their work, so that an endless loop around one ends like any other."""

import pytest

from pulp_sim import Cluster

LOOP = """#include "pmsis.h"
PI_L1 char near[40000]; char far[40000], text[8];
int loop(void) {{ pi_cl_dma_cmd_t copy; for (;;) {{ {}; putchar('.'); }} }}"""


@pytest.mark.parametrize(
    "statement",
    [
        "pi_l2_free(pi_l2_malloc(1 << 20), 1 << 20)",
        'snprintf(text, 8, "%1000000d", far[0])',
        "pi_cl_dma_cmd((uint32_t)far, (uint32_t)near, 40000, PI_CL_DMA_DIR_EXT2LOC, &copy);"
        "pi_cl_dma_cmd_wait(&copy)",
    ],
)
def test_a_costly_service_uses_up_the_budget_in_few_turns(write, statement):
    result = Cluster(write("a.c", LOOP.format(statement)), max_instructions=2_000_000).call(
        "loop", raises=False
    )
    assert [finding.kind for finding in result.findings] == ["hang"]
    assert 0 < len(result.stdout) <= 100


def test_one_format_cannot_pass_the_output_limit(write):
    statement = f'snprintf(text, 8, "{"%1000000d" * 40}"{", far[0]" * 40})'
    result = Cluster(write("a.c", LOOP.format(statement))).call("loop", raises=False)
    assert ("16 MiB" in result.findings[0].message, result.stdout) == (True, b"")
