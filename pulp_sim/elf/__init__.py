"""Reads a linked program: its segments, symbols, types and source lines."""
