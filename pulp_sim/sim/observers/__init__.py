"""The Python side of everything that watches a run: the checkers, the timing model and the probes."""
