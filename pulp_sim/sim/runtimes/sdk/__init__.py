"""The runtime that a binary of the SDK brings with it."""
