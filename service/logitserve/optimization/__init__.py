"""Numerical optimization of the logistic loss. It works on arrays, and knows no feature."""
