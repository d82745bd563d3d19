"""Normalising firms' names and identifiers, looking firms up by them, and finding them in text."""
