"""The graph as files that `ingest` reads back."""
