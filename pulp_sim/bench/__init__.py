"""Measures the cycles of kernels that are right, and compares them with a baseline."""
