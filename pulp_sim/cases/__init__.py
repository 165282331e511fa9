"""Runs the cases of a kernel: the runner, the one loop, the judge, shrinking and saved cases."""
