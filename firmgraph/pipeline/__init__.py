"""Runs a request: reads a snapshot of the graph, trains or scores, and writes the result back."""
