"""Compiles and links C, and caches the results by content."""
