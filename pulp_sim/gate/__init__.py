"""Known findings: a run on code with old faults passes, and any new fault still fails it."""
