"""Services are charged by their work, so that an endless loop around one ends like any other."""

import pytest

from pulp_sim.sim.cluster import Cluster
from pulp_sim.sim.run.run import Run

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


def test_an_endless_printf_comes_back_to_python_seldom(write, monkeypatch):
    source = write("a.c", '#include <stdio.h>\nint main(void) { for (int n = 0;; n++) printf("%d\\n", n); }')
    returns, catch_up = [], Run._catch_up
    monkeypatch.setattr(Run, "_catch_up", lambda *given: returns.append(catch_up(*given)))
    result = Cluster(source, max_instructions=50_000_000).run(raises=False)
    assert result.hung
    assert len(returns) < 100 < 50_000 < result.stdout.count(b"\n")


@pytest.mark.slow
def test_the_runs_that_confirm_unset_reads_do_not_grow_with_their_number(write, monkeypatch):
    reads = "".join(f'printf("%d", block[{n}]);\n' for n in range(1000))
    source = write(
        "a.c", f'#include "pmsis.h"\nint main(void) {{ int *block = pi_l2_malloc(4000);\n{reads}}}'
    )
    runs, go = [], Run.go
    monkeypatch.setattr(Run, "go", lambda run: runs.append(None) or go(run))
    findings = Cluster(source).run(raises=False).findings
    assert len({each.line for cause in findings for each in (cause, *cause.symptoms)}) == 1000
    assert len(runs) < 300
