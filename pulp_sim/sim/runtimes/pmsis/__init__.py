"""The runtime that we link with sources, and the services behind its PMSIS calls."""
