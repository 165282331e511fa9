"""Searches for faults in the source, which must be ruled out before a compiler is blamed."""
