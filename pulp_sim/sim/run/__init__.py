"""Runs: of an app, of a call and of a series of calls, and the reruns that confirm a suspicion."""
