"""Lets a run on code with old faults pass, and fails it if any case does something worse than before."""
