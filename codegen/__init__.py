"""Generates source files that are committed. It is not part of the installed package."""
