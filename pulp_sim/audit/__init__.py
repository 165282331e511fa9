"""Finds the kernels in a folder of C, matches them to operators, and fuzzes them all."""
