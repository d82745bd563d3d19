"""A language model that reorders a fast model's best candidates, in one request a list."""
