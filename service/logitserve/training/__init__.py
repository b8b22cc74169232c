"""Term selection, solvers, and the training and updating of models."""
