"""Runs a program on this machine, where it can only compute and print."""

from pulp_sim.triage.confinement.process import Ending, Unavailable, run_confined

__all__ = ["Ending", "Unavailable", "run_confined"]
