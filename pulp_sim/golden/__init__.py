"""Golden vectors: inputs, expected outputs and error bounds, for use away from the emulator."""
