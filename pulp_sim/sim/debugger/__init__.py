"""A stub for GDB's remote protocol. Cores are threads, and a finding stops the program."""
