"""A program in its memory, the engines that run it, and the face of the cluster that native/ models."""
