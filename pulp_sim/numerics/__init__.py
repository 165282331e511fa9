"""Makes test data, bounds rounding errors, and says when a result is right."""
