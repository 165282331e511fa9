"""The plain build: the user's sources without optimisation, with the checks that only the source allows."""
