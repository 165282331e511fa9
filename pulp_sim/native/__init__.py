"""All the C that runs on the host. build/host.py compiles each folder into a library on first use."""
