"""What a run has found: typed facts, their one identity, and their causes. report/ puts them into words."""
