"""What pulp-sim knows about instruction sets and their encodings."""
