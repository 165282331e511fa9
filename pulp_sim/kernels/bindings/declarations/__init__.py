"""The C side of the built-in operators. Each module here defines DECLARATIONS, by operator."""
