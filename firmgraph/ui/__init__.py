"""The explorer: a thin layer over the Python API."""
