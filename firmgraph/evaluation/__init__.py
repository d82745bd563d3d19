"""Splits, negatives and metrics."""
