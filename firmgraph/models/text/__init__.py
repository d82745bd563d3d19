"""Profiles as embeddings and TF-IDF vectors, and the nearest neighbours of each firm."""
