"""What a program runs on: our PMSIS, or the runtime inside a binary of the SDK."""
