"""Checks kernels on chosen shapes, and checks the installation."""
