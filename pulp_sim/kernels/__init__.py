"""Binds operators to C: the `Kernel`, and how its sources and functions are found."""
