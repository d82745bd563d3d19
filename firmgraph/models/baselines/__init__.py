"""Simple rules that are measured beside every model."""
