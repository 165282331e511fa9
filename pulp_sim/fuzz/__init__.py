"""Searches an operator's shapes for faults, then shrinks and describes each one."""
