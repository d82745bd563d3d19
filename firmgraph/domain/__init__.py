"""Firms, relations, labels, models' names and job requests. Nothing here does I/O."""
