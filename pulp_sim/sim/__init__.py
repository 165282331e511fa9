"""The emulated cluster: its cores, its memory, the scheduler, and calls from Python."""
