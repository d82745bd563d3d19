"""Sparse and dense matrix products, their compiled kernels, and array files."""
