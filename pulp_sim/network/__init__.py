"""Runs the layers of a PyTorch model on the cluster, under autograd."""
