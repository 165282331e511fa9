"""The command line. Each verb parses its options, calls one workflow and hands the result to report/."""

from pulp_sim.cli.command import main

__all__ = ["main"]
