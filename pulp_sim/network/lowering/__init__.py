"""PyTorch's functions in terms of operators. Each takes the pass and then the arguments of its original.

PyTorch has accepted the call by then. The caller sees to strides, and to results that are wanted in place.
"""
