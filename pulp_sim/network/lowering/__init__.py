"""PyTorch's functions in terms of operators. Each takes the pass and then the arguments of its original."""
