import re

import pytest

from pulp_sim.findings.failure_marks import FAILURE_MARKS
from pulp_sim.sim.cluster import Cluster

FAILURES = """Test FAILED;FAIL;[FAIL] conv;Test failure;test failed!;mismatch;Mismatch at 0: 1 != 2
3 mismatches;ERROR;Errors: 3 out of 10;ERROR: bad sum;Error: cannot allocate;Error at index 0
NOT MATCHING;Found 12 errors;errors = 10;Test 0 failed;core 0 FAILED;Passed: 0 Failed: 3
9 passed, 1 failed;10 failed;TEST_FAILED;\x1b[31mFAILED\x1b[0m;FAILED: 0 of 10 passed;Mismatch: 0 vs 3
0 errors in conv, 2 errors in pool;Checksum doesn't match;Result is wrong;FAIL: max error 0.5;Test NOT OK
Error in layer 3;Cluster open failed;Finished with 1 error(s);error_count=4;Mismatch: 0.5 != 0.25
FAIL 0: got 1;ERROR: 0 bytes left;Error!"""
HARMLESS = """0 failed;Errors: 0 out of 10;no mismatch;mean error 1e-7;10 passed, 0 failed
10 passed 0 failed;Test PASSED;Passed: 10 Failed: 0;0 errors;No errors found;0 tests failed;0/10 failed
failures: 0;ERRORS: 0;MAX ERROR: 0.001;error = 0.25;Epoch 3 error: 0.2;layer 1 error 1e-7
core 3 errors: 0;Finished with 0 error(s);mismatches=0;error: 0;Checking for errors...;max abs error: 2
ERROR TOLERANCE 0.01;fail_count=0;Test finished without errors;error rate 5%;Found 0 mismatches
Failed tests: 0;no errors or failures;terror 3;Errors: 0 (ok);Error: 1.5e-08;test success"""


@pytest.mark.parametrize(
    ("lines", "fails"), [(FAILURES, True), (HARMLESS, False)], ids=["failures", "harmless"]
)
def test_the_lines_that_report_a_failure(lines, fails):
    assert [line for line in re.split("[;\n]", lines) if bool(re.search(FAILURE_MARKS, line)) != fails] == []


def test_a_cluster_looks_for_them_by_default(write):
    cluster = Cluster(write("app.c", '#include <stdio.h>\nint main(void) { puts("Test FAILED"); return 0; }'))
    assert [finding.kind for finding in cluster.run(raises=False).findings] == ["app-failed"]
    assert cluster.run(fail_on=None).ok
