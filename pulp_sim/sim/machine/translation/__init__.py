"""The second tier of the native engine: hot code is written as C, compiled, cached and loaded."""
