"""Snapshot in, predictions out. Nothing here knows of a database."""
