"""Runs kernels on test cases and compares their outputs with the golden models."""
