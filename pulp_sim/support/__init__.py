"""Errors, files, the cache and the wording of messages."""
