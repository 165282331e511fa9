"""Tells whether a wrong result comes from the source, from fast-math or from the compiler."""
