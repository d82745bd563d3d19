"""Runs: read a snapshot, score, write back."""
